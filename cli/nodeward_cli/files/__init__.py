"""Kubernetes objects from YAML and JSON files, read as kubectl reads them, with their lines.

paths          files, folders and standard input
stream         a file's text, cut into documents
tree           one document's values, within limits
scalars        what an unquoted word means
document       an object, and the line of each value
pools          the NodePools among the objects
schema         the API server's checks
editor_schema  a CRD as JSON Schema, for editors
"""

from nodeward_cli.files.document import Document, Path, Position, path_text
from nodeward_cli.files.paths import read_documents, read_what_is_readable
from nodeward_cli.files.stream import MAX_BYTES, documents_from_text

__all__ = [
    "MAX_BYTES",
    "Document",
    "Path",
    "Position",
    "documents_from_text",
    "path_text",
    "read_documents",
    "read_what_is_readable",
]
