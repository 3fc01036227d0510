"""What `refine` finds."""

RESULT = "refinement.json"
REPORT = "report.html"
