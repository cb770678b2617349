"""What `auto` adds to a pool by itself, each only where it is likely to repay its time."""

from dataclasses import dataclass

from faultfirst.core.pool import Pool
from faultfirst.core.task import ONE_CLASS
from faultfirst.files.cache import Cache
from faultfirst.gathering.views.embedding import add_embedding
from faultfirst.gathering.views.mirror import add_mirrored_answers
from faultfirst.gathering.views.viewing import Viewing
from faultfirst.gathering.views.zero_shot import add_zero_shot_judge
from faultfirst.runtimes.feeding.classifier import Classifier


@dataclass(frozen=True, kw_only=True)
class Wishes:
    zero_shot: bool | None = None  # None: where it suits.
    needs_embedding: bool = False


def with_further_views(
    pool: Pool, model: Classifier | None, wishes: Wishes, cache: Cache, threads: int
) -> Pool:
    """A judge made from the class names, an embedding, and the answers to mirrored photos."""
    viewing = Viewing(pool, cache, threads)
    add_zero_shot_judge(viewing, is_asked=wishes.zero_shot)
    is_of_use = pool.task is ONE_CLASS or wishes.needs_embedding
    if viewing.pool.embeddings is None and viewing.kind and is_of_use:
        add_embedding(viewing, is_needed=wishes.needs_embedding)
    if model and len(viewing.pool.outputs) == 1 and model.takes_pixels and viewing.are_photos:
        add_mirrored_answers(viewing, model)
    return viewing.pool
