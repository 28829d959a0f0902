"""How large a graph may be. A shared graph is untrusted, and a small file can describe endless work."""

from collections.abc import Iterable

from shotwright.errors import Refused

MAX_FILE_BYTES = 64 * 2**20
MAX_NESTING = 64  # of lists and objects
MAX_NODES = 5000  # in a file, of any kind
MAX_EXPORTS = 100
MAX_SLOT_VISITS = 1_000_000  # sockets and widgets examined while unpacking subgraphs and following links
MAX_CHAIN = 200  # nodes that one item passes through
MAX_ROUTES = 1000  # ways from the loaders to one node; branches that split and merge multiply them


class SlotBudget:
    """Bounds the work of reading an editor file, which multiplies with slots, reroutes and subgraph instances."""

    def __init__(self, graph_name: str) -> None:
        self._graph_name, self._visit_count = graph_name, 0

    def charge(self, slot_count: int) -> None:
        self._visit_count += slot_count
        if self._visit_count > MAX_SLOT_VISITS:
            raise Refused(
                f'"{self._graph_name}" is too complex: following its links through reroutes and subgraphs visits '
                f"over {MAX_SLOT_VISITS:,} sockets and widgets, which is the limit."
            )


def check_nesting(data: object, name: str) -> None:
    level = [data]
    for _ in range(MAX_NESTING):
        level = [inner for outer in level for inner in _contents(outer) if isinstance(inner, list | dict)]
    if level:
        raise too_deep(name)


def too_deep(name: str) -> Refused:
    return Refused(f'"{name}" nests lists and objects more than {MAX_NESTING} deep, which is the limit.')


def check_count(count: int, limit: int, name: str, what: str) -> None:
    if count > limit:
        raise Refused(f'"{name}" has {count:,} {what}; the limit is {limit:,}.')


def _contents(value: object) -> Iterable[object]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
