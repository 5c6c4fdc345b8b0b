"""The ways in which Faultkeep breaks a call: one per file, in folders by family."""

from faultkeep.faults.base import Fault
from faultkeep.faults.effects.late_commit import LateCommit
from faultkeep.faults.effects.lost_reply import LostReply
from faultkeep.faults.effects.stale_read import StaleRead
from faultkeep.faults.replies.stream_cut import StreamCut
from faultkeep.faults.results.malformed_result import MalformedResult
from faultkeep.faults.transport.error import Error
from faultkeep.faults.transport.latency import Latency
from faultkeep.faults.transport.rate_limit import RateLimit
from faultkeep.faults.transport.timeout import Timeout

_ALL: tuple[type[Fault], ...] = (
    LostReply,
    LateCommit,
    StaleRead,
    Latency,
    Timeout,
    Error,
    RateLimit,
    MalformedResult,
    StreamCut,
)
FAULTS: dict[str, type[Fault]] = {fault.model_fields["kind"].default: fault for fault in _ALL}
