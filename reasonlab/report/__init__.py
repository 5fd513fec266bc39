"""Cost reports, as a notebook or as one HTML file."""

from reasonlab.report.sections import section
from reasonlab.report.write import write_report

__all__ = ["section", "write_report"]
