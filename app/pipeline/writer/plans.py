"""Working out what a write would change, without writing anything."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import chain
from operator import ne
from typing import NamedTuple

import polars as pl

from app.connectors import VENDORS
from app.ledger.accounts import Connector
from app.ledger.aliases import CustomerAliases
from app.ledger.classification.classifier import INPUTS, OUTPUTS, classify, find_changes
from app.ledger.classification.reversal_links import keep_inherited
from app.ledger.frames import FACTS, WHOLE_ROW, to_classified_frame, to_frame
from app.ledger.merging.derived_ids import find_id_conflicts
from app.ledger.merging.record_versions import RecordVersion, is_change, merge_versions
from app.ledger.models import ClassifiedRow, LedgerRow, get_rows
from app.pipeline.writer.erased_buyers import hide_erased_buyers
from app.pipeline.writer.postprocess import postprocess
from app.pipeline.writer.related_orders import RelatedOrders
from app.store.store import Store

_FACTS_READ = (*INPUTS, "currency")
_SLIM = tuple(dict.fromkeys((*_FACTS_READ, *OUTPUTS)))


class WritePlan(NamedTuple):
    """What a write would do."""

    new: pl.DataFrame
    """The rows that are new or have new facts, whole and classified."""
    replaced: list[ClassifiedRow]
    """The stored rows that those replace."""
    kept: pl.DataFrame
    """The other rows that were classified with them, as they are stored. They may lack some columns."""
    reclassified: pl.DataFrame
    """The rows of `kept`, as they are now classified."""
    stored: Sequence[ClassifiedRow] = ()
    """Every stored row of the orders that were merged."""
    refused: Collection[RecordVersion] = ()
    """The versions that were rejected because their ids conflict with stored lines."""

    def select_reclassified(self) -> pl.DataFrame:
        """Select the kept rows whose classification has changed."""
        return self.reclassified.filter(find_changes(self.kept, self.reclassified))


class Planner:
    def __init__(self, store: Store, connector: Connector, *, reads_everything: bool = False) -> None:
        """Make a planner. With `reads_everything`, a plan holds every column of every row of its customers."""
        self._connector = connector
        self._sales = store.sales(connector.address)
        self._merges = store.merges(connector.address)
        self._erased = store.erased_orders(connector.address)
        self._columns = tuple(WHOLE_ROW) if reads_everything else _SLIM
        self._real = list_real_identities(store, connector)
        self._related = RelatedOrders(self._sales, self._columns, self._real, skips_shared=not reads_everything)

    def plan_versions(
        self,
        orders: Collection[str],
        versions: list[RecordVersion],
        new_orders: Sequence[pl.DataFrame] = (),
        also: Collection[str] = (),
    ) -> WritePlan:
        """Plan to merge versions into their `orders`, to add `new_orders` as they are, and to reclassify `also`."""
        stored = self._sales.read_orders(orders)
        known = get_rows(stored)
        refused = set(find_id_conflicts(known, versions))
        allowed = [version for version in versions if version not in refused] if refused else versions
        differs = partial(is_change, payload_counts=VENDORS[self._connector.vendor].postprocess is not None)
        # Reclassify the customers of every arriving version, even an outdated one. A correction may move a row away
        # from a customer or a sale, and a stalled writer may have seen only the outdated version.
        arriving = chain.from_iterable(allowed)
        plan = self._plan(stored, merge_versions(known, allowed), differs, arriving, new_orders, also)
        return plan._replace(refused=refused)

    def plan_rewrite(self, orders: Collection[str], change: Callable[[list[LedgerRow]], list[LedgerRow]]) -> WritePlan:
        """Plan to replace these orders' rows by what `change` makes of them, even where only the delivery differs."""
        stored = self._sales.read_orders(orders)
        rows = change(get_rows(stored))
        return self._plan(stored, merge_versions(rows, []), ne, rows, (), ())

    def _plan(
        self,
        stored: list[ClassifiedRow],
        merged: list[LedgerRow],
        differs: Callable[[LedgerRow, LedgerRow], bool],
        arriving: Iterable[LedgerRow],
        new_orders: Sequence[pl.DataFrame],
        also: Collection[str],
    ) -> WritePlan:
        unchanged = {(row.order_id, row.txn_id): (row, classification) for row, classification in stored}
        changed = []
        replaced = []
        rows = postprocess(self._connector, self._merges, merged)
        for row in hide_erased_buyers(self._erased, self._sales, rows, (row for row, _ in stored)):
            old = unchanged.get((row.order_id, row.txn_id))
            if old is None or differs(keep_inherited(row, old), old[0]):
                changed.append(row)
                if old:
                    replaced.append(unchanged.pop((row.order_id, row.txn_id)))
        new = pl.concat([to_frame(changed), *(frame[FACTS.names()] for frame in new_orders)])

        in_new = set(map(id, changed))
        passed_over = [*get_rows(replaced), *(row for row in arriving if id(row) not in in_new)]
        kept = to_classified_frame(list(unchanged.values()))[self._columns]
        touched = pl.concat(frame[_FACTS_READ] for frame in (new, kept, to_frame(passed_over)))
        kept = pl.concat([kept, self._related.load(touched, also)])

        classified = classify(pl.concat([new[INPUTS], kept[INPUTS]]), self._real)[OUTPUTS]
        return WritePlan(
            new=new.with_columns(classified.head(len(new)).get_columns()),
            replaced=replaced,
            kept=kept,
            reclassified=kept.with_columns(classified.slice(len(new)).get_columns()),
            stored=stored,
        )


def list_real_identities(store: Store, connector: Connector) -> set[str]:
    """List the stored hashes of the identities that the connector's options say are never shared."""
    aliases = connector.options.get("real_identities")
    if not aliases:
        return set()
    return set(map(CustomerAliases(store.keyring.identity_key, connector.client).reveal, aliases))
