"""The assignment's experiments, a module for each section of the report."""

from dragoman.course.report.writing import write_report

__all__ = ["write_report"]
