"""Files of translation units: TMX, XLIFF, PO and TSV."""
