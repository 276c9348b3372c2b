"""The workspace's SQLite record of every fit shown and every review, from which all pending work follows."""

from landloop.ledger.formats import open_ledger
from landloop.ledger.ledger import Ledger
from landloop.ledger.project import Project, ProjectSettings
from landloop.ledger.project_ledger import ProjectLedger

__all__ = ["Ledger", "Project", "ProjectLedger", "ProjectSettings", "open_ledger"]
