"""Which request comes after a page, if any."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from yarl import URL

from treadle_contracts.sources.definitions import Pagination
from treadle_tools.sources.pages import Page
from treadle_tools.sources.requests import Request


@dataclass
class Pager:
    pagination: Pagination
    request: Request
    pages: int = 0
    rows: int = 0
    total: int | None = None
    _seen: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.pagination.size_parameter:
            self._set(self.pagination.size_parameter, self.pagination.size)
        if self.counts:
            self._count()

    @property
    def counts(self) -> bool:
        """The API does not say where its pages end. A short page proves nothing, since it may cap the size."""
        return self.pagination.type in {"page", "offset"}

    def take(self, page: Page) -> bool:
        """False for a page that came before, as from an API that ignores the parameter, or links in a circle."""
        if page.rows and page.fingerprint in self._seen:
            return False
        self._seen.add(page.fingerprint)
        self.pages, self.rows = self.pages + 1, self.rows + page.rows
        self.total = self.total if page.total is None else page.total
        return True

    def advance(self, page: Page, next_link: str | None, follow: Callable[[str], URL]) -> bool:
        """Whether there is another page. `request` then asks for it."""
        before, lead = self.request, next_link if self.pagination.type == "link_header" else page.next
        if self.counts:
            self._count()
            return page.rows > 0 and (self.total is None or self.rows < self.total)
        if self.pagination.type == "none" or lead is None:
            return False
        if self.pagination.type == "cursor":
            self._set(self.pagination.parameter or "cursor", lead)
        else:
            self.request = replace(self.request, url=follow(str(lead)))
        return page.rows > 0 or self.request != before  # Some APIs end on an empty page that leads to itself.

    def _count(self) -> None:
        first, step = (1, self.pages) if self.pagination.type == "page" else (0, self.rows)
        start = first if self.pagination.start is None else self.pagination.start
        self._set(self.pagination.parameter or self.pagination.type, start + step)

    def _set(self, name: str, value: str | int) -> None:
        if self.pagination.location == "body":
            self.request = replace(self.request, body={**(self.request.body or {}), name: value})
        else:
            self.request = replace(self.request, url=self.request.url.update_query({name: value}))
