"""From changed pages to the rows that may have changed: https://sqlite.org/fileformat2.html#b_tree_pages.

A page is *dirty* if it or a page below it changed. A table's tree is walked down its dirty pages, as it was and as it
is. A clean subtree that both walks reach holds the same rows; the leaves of all the rest give ranges of rowids.
"""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeAlias

Read: TypeAlias = Callable[[int], bytes]
Span: TypeAlias = tuple[int, int]
_INDEX_INTERIOR, _TABLE_INTERIOR, _TABLE_LEAF = 2, 5, 13


class Node:
    """The b-tree page `number`, as `read` returns it."""

    def __init__(self, read: Read, number: int) -> None:
        self._read, self._page = read, read(number)
        self._start = 100 if number == 1 else 0
        self.kind = self._page[self._start] if self._page else _TABLE_LEAF
        self.interior = self.kind in {_INDEX_INTERIOR, _TABLE_INTERIOR}
        count = int.from_bytes(self._page[self._start + 3 : self._start + 5])
        at = self._start + (12 if self.interior else 8)
        self._cells: tuple[int, ...] = struct.unpack_from(f">{count}H", self._page, at) if count else ()

    def children(self) -> list[int]:
        places = (*self._cells, self._start + 8) if self.interior else ()
        return [int.from_bytes(self._page[at : at + 4]) for at in places]

    def span(self) -> Span | None:
        """The first and last rowid of a table's leaf."""
        if self.kind != _TABLE_LEAF or not self._cells:
            return None
        first, last = (self._varint(self._varint(self._cells[end])[1])[0] for end in (0, -1))
        return first, last

    def overflow(self, usable: int) -> Iterator[int]:
        """The pages that hold the rest of its long rows."""
        most = usable - 35 if self.kind == _TABLE_LEAF else (usable - 12) * 64 // 255 - 23
        least = (usable - 12) * 32 // 255 - 23
        for cell in self._cells if self.kind != _TABLE_INTERIOR else ():
            size, at = self._varint(cell + 4 * self.interior)
            if size > most:
                local = least + (size - least) % (usable - 4)
                at = (self._varint(at)[1] if self.kind == _TABLE_LEAF else at) + (local if local <= most else least)
                number = int.from_bytes(self._page[at : at + 4])
                for _ in range(size // (usable - 4) + 1):
                    if number:
                        yield number
                        number = int.from_bytes(self._read(number)[:4])

    def _varint(self, at: int) -> tuple[int, int]:
        value = 0
        for end in range(at, at + 8):
            value = value << 7 | self._page[end] & 127
            if self._page[end] < 128:
                return value, end + 1
        return int.from_bytes((value << 8 | self._page[at + 8]).to_bytes(8), signed=True), at + 9


class Forest:
    """Each page's parent, in the trees with these roots. Finding those of overflow pages reads every leaf."""

    def __init__(self, read: Read, roots: Iterable[int], *, overflow: bool = False) -> None:
        self._parents: dict[int, int] = {}
        self.knows_overflow = overflow
        header = read(1)
        self._usable = len(header) - sum(header[20:21])
        for root in roots:
            self._leaves(read, [root], learn=True)

    def dirty(self, changed: Iterable[int]) -> set[int]:
        """The `changed` pages and their ancestors."""
        found = set[int]()
        for number in changed:
            while number and number not in found:
                found.add(number)
                number = self._parents.get(number, 0)
        return found

    def spans(
        self, old: Read, old_root: int, new: Read, new_root: int, dirty: set[int], *, overflow: bool
    ) -> list[Span]:
        """Ranges of rowids that hold every row in which the two trees differ, in order. The new tree is learnt.

        With `overflow`, the pages that hold the rest of those rows are read too.
        """
        was, now = self._edge(old, old_root, dirty, learn=False), self._edge(new, new_root, dirty, learn=True)
        same = (was & now) - dirty
        leaves = [(old, leaf) for leaf in self._leaves(old, was - same, learn=False)]
        leaves += [(new, leaf) for leaf in self._leaves(new, now - same, learn=True)]
        for read, leaf in leaves if overflow else ():
            list(Node(read, leaf).overflow(self._usable))
        spans: list[Span] = []
        for first, last in sorted(span for read, leaf in leaves if (span := Node(read, leaf).span())):
            if spans and first <= spans[-1][1] + 1:
                spans[-1] = spans[-1][0], max(last, spans[-1][1])
            else:
                spans.append((first, last))
        return spans

    def _edge(self, read: Read, root: int, dirty: set[int], *, learn: bool) -> set[int]:
        """The dirty leaves and the clean subtrees that make up a tree."""
        edge, level, walked = set[int](), {root} - {0}, set[int]()
        while level:
            inner = [number for number in level & dirty if Node(read, number).interior]
            edge |= level.difference(inner)
            walked.update(inner)
            level = {child for number in inner for child in self._below(read, number, learn=learn)} - walked
        return edge

    def _leaves(self, read: Read, tops: Iterable[int], *, learn: bool) -> list[int]:
        leaves, walked = [], set[int]()
        for top in tops:
            level = [top]
            # All leaves are at one depth, so they need not be read to be known.
            while level and Node(read, level[0]).interior:
                walked.update(level)
                level = [c for number in level for c in self._below(read, number, learn=learn) if c not in walked]
            leaves += level
        for leaf in leaves if learn and self.knows_overflow else ():
            self._below(read, leaf, learn=True)
        return leaves

    def _below(self, read: Read, number: int, *, learn: bool) -> list[int]:
        node = Node(read, number)
        children = node.children()
        if learn:
            overflow = node.overflow(self._usable) if self.knows_overflow else ()
            self._parents.update(dict.fromkeys((*children, *overflow), number))
        return children


def rewrites_overflow(old: Read, new: Read, changed: Collection[int]) -> bool:
    """Whether the end of a long row may have been rewritten in place, which leaves its leaf as it was.

    Such a page starts with a page number, whose first byte is below any b-tree's type, and is on no free list.
    """
    found = {number for number in changed if all(read(number)[:1] in {b"\0", b"\1"} for read in (old, new))}
    for read in (old, new) if found else ():
        trunk, walked = int.from_bytes(read(1)[32:36]), {0}
        while trunk not in walked:
            walked.add(trunk)
            following, count = struct.unpack_from(">II", page := read(trunk))
            found -= {trunk, *struct.unpack_from(f">{count}I", page, 8)}
            trunk = following
    return bool(found)
