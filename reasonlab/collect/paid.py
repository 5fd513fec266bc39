"""Which calls are paid for already, for `plan` and `estimate`. Nothing is sent or written."""

from collections.abc import Sequence
from contextlib import closing

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options
from reasonlab.collect.recorder import Recorder, keys_of
from reasonlab.storage.batch_journal import batch_journal_path, is_in_batch_journal


def look_up_paid(calls: Sequence[Call], options: Options) -> None:
    """Give each call its stored outcome, or mark it as `in_batch`. Stopped work with no store left its batches too."""
    paths = [options["store"]]
    if options["journal"] and is_in_batch_journal(keys_of(calls)):
        paths.append(batch_journal_path())
    for path in paths:
        with closing(Recorder(path, create=False, read_only=True)) as recorder:
            recorder.look_up([call for call in calls if not call.is_answered])
            for call in recorder.in_batches(calls):
                call.in_batch = not call.is_answered
