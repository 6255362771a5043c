"""Reading and writing other tools' files: parallel text, memories, documents and Moses's."""
