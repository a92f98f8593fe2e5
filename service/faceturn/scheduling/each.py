"""The type of `map`, apart from `spare` so that training needs none of the service's packages."""

from collections.abc import Callable, Iterator
from typing import Any

Each = Callable[..., Iterator[Any]]
"""`map`, or one that works on several cores."""
