"""NodePools from files, checked as the API server would check them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_api.names import API_VERSION
from nodeward_api.pool import Pool
from nodeward_cli.files import Document, path_text, read_documents
from nodeward_cli.files.schema.pool import checked_pool, is_pool


def read_pools(path: Path | str) -> list[Pool]:
    """The pools in a file, in a folder, or for - on standard input."""
    return [pool for pool, _ in pools_in(read_documents([path]), str(path))]


def pools_in(documents: Iterable[Document], source: str) -> list[tuple[Pool, Document]]:
    """The pools among the documents. Of two with one name the later counts, as in kubectl."""
    pools = {}
    for document in filter(is_pool, documents):
        pool, violations = checked_pool(document)
        if violations or pool is None:
            first = violations[0]
            where = f"{document.source}:{document.at(first.path).line}"
            raise NodewardError(
                ": ".join(filter(None, (where, path_text(first.path), first.message)))
            )
        pools[pool.name] = (pool, document)
    if not pools:
        raise NodewardError(
            f"{source} holds no NodePool; it needs kind: NodePool and apiVersion: {API_VERSION}"
        )
    return list(pools.values())


def file_notes(documents: Iterable[Document]) -> Iterator[str]:
    """Says what `pools_in` passes over, as kubectl would."""
    seen: dict[object, str] = {}
    for each in documents:
        yield from (f"{each.source}:{line}: {remark}" for line, remark in each.remarks)
        where, name = f"{each.source}:{each.place.line}", each.metadata.get("name")
        if is_pool(each):
            if name in seen:
                yield f"{where}: pool {name} is also at {seen[name]}, and only the last counts"
            seen[name] = where
        elif each.kind[1] == "NodePool":
            yield (
                f"{where} is skipped: its apiVersion is {each.kind[0]}, "
                f"and that of nodeward's pools is {API_VERSION}"
            )
