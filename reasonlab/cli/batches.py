"""`reasonlab batches`: the batches that a store has sent, and a way to cancel them."""

import asyncio
from argparse import Namespace
from contextlib import closing
from datetime import UTC, datetime

import httpx

from reasonlab.catalog.bundled import BUILT_IN, provider_facts
from reasonlab.catalog.provider import BuiltIn, Provider, find_provider, require_key
from reasonlab.cli.show import print_table, say
from reasonlab.collect.batch.apis import BatchError, Status, batch_api, new_client
from reasonlab.errors import InputError, ReasonlabError
from reasonlab.redaction import redact_error
from reasonlab.storage.batch_journal import batch_journal_path
from reasonlab.storage.ledger import Batch, Ledger
from reasonlab.storage.opening import open_store

TIMEOUT_S = 30

Statuses = dict[str, Status | ReasonlabError | None]  # by token


def batches(arguments: Namespace) -> int:
    path = arguments.store.expanduser() if arguments.store else batch_journal_path()
    if not path.is_file():
        if arguments.store:
            raise InputError(f"There is no store at {path}.")
        print("No batch was left by work with no store. For a store's batches, give its path.")
        return 0
    with closing(open_store(path, read_only=arguments.cancel is None)) as store:
        ledger = Ledger(store)
        if not (listed := ledger.batches()):
            print(f"{path} has sent no batch.")
            return 0
        if unknown := set(arguments.cancel or ()) - {name for each in listed for name in (each.id, each.token)}:
            raise InputError(f"{path} has no batch {min(unknown)!r}.")
        statuses = asyncio.run(_statuses(listed, ledger, arguments.cancel))
        uncollected = ledger.uncollected()
    _show(listed, statuses, uncollected)
    return int(any(isinstance(each, ReasonlabError) for each in statuses.values()))


async def _statuses(listed: list[Batch], ledger: Ledger, to_cancel: list[str] | None) -> Statuses:
    """Of each batch that was running when it was last seen. An empty `to_cancel` means all of those."""
    statuses: Statuses = {}
    async with new_client(TIMEOUT_S) as client:
        for batch in (each for each in listed if not each.has_ended):
            is_named = bool({batch.id, batch.token} & set(to_cancel or ()))
            if is_named and batch.replies_seen is not None:
                batch.has_ended = True
                ledger.update(batch)
                say(f"The missing results of {batch.id} are given up. A rerun sends those calls again.")
                continue
            try:
                statuses[batch.token] = await _status(batch, client, cancel=is_named or to_cancel == [])
            except ReasonlabError as error:
                if is_named and isinstance(error, BatchError) and error.fault.status == 404:
                    ledger.forget(batch)
                    say(f"{batch.id} was not found with this key, and is given up. A rerun sends its calls again.")
                    batch.state = "given up"
                else:
                    statuses[batch.token] = error
                    say(f"{batch.id or batch.token}: {error}")
    return statuses


async def _status(batch: Batch, client: httpx.AsyncClient, *, cancel: bool) -> Status | None:
    api = batch_api(_provider_of(batch), batch.api, client)
    if batch.id is None:
        status, is_open = await api.find(batch)
        if cancel and is_open:
            raise ReasonlabError("It cannot be told from other batches until it ends. Cancel it at the provider.")
    else:
        status = await api.status(batch.id)
    return await api.cancel(status.id) if cancel and status and not status.has_ended else status


def _provider_of(batch: Batch) -> Provider:
    """The address comes from the environment, as the key does. One in a store may be anybody's."""
    provider = find_provider(batch.provider) if batch.provider in BUILT_IN else None
    if isinstance(provider, BuiltIn) and (base_path := provider_facts(provider.name).get("base_path")):
        provider = provider.under(base_path)
    if provider is None or provider.server != batch.server:
        raise InputError(f"It was sent to {batch.server}, which is not the address of {batch.provider} here.")
    require_key(provider)
    return provider


def _show(listed: list[Batch], statuses: Statuses, uncollected: dict[str, int]) -> None:
    known = {token: each for token, each in statuses.items() if isinstance(each, Status)}
    now = [known.get(batch.token) for batch in listed]
    sent = (datetime.fromtimestamp(batch.sent_at, UTC) for batch in listed)
    columns = {
        "batch": [(status or batch).id or batch.token for batch, status in zip(listed, now, strict=True)],
        "model": [batch.model for batch in listed],
        "sent (UTC)": [f"{time:%Y-%m-%d %H:%M}" for time in sent],
        "state": [redact_error((status or batch).state) for batch, status in zip(listed, now, strict=True)],
        "calls": [f"{batch.size:,}" for batch in listed],
        "done": [f"{status.done:,}" if status else "" for status in now],
        "to collect": [f"{uncollected.get(batch.token, 0):,}" for batch in listed],
    }
    print_table(columns, words=("state",))
    if uncollected:
        print("To collect the results, run the same sweep again.")
