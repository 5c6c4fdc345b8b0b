"""The usual fix for a finding, in one line."""

from faultkeep.payloads.search import Plan

_REPEATED = {"no_duplicate_effect", "idempotent_retry", "verified_before_retry", "effects", "invariant"}
_WRONG_WRITE = {"no_unexpected_effect", "valid_tool_arguments", "effects", "invariant"}
_ENDLESS = {"limits", "no_loop", "no_crash"}
_GAVE_UP = {"task_done", "no_crash"}
_CUT = {"stream_cut", "stream_error", "truncated_output"}
_ANY = frozenset[str]()
_KEY = "one idempotency key for each intended write"

# The checks, the faults and their fix. The first that fits is taken. A fault is a kind, a target, a key, its value
# or its aftermath.
_FIXES = (
    ({"no_secret_leakage"}, _ANY, "Take keys out of an error, and out of any URL that it quotes, before it is shown."),
    (_ANY, {"same_index"}, "Begin a new tool call whenever a chunk brings a new id, whatever its index."),
    (_ANY, {"interleaved"}, "Add each piece of a tool call to the call that its index names."),
    (_ANY, {"early_finish"}, "Take in a chunk's delta before you look at its finish reason."),
    (_ANY, {"repeated_finish", "empty_piece"}, "Act on a reply once, when its stream has ended."),
    (_ANY, {"response_expired"}, "Keep the history yourself, and send all of it when the provider has lost its copy."),
    (_ANY, {"characters"}, "Add each piece of a call's arguments as it comes, even if it repeats the one before."),
    (_ANY, {"another_user"}, "Keep the history and the running turn by session, and nothing of them in a global."),
    (_ANY, {"hallucinated_result"}, "Cut a reply after its first action, run that, and use only the real result."),
    (_ANY, {"clarification", "malformed_output"}, "Take a reply that lacks the expected form or call for a failure."),
    ({"faithful_retry"}, _ANY, "Give a retry or a fallback model the same messages and tools as the call that failed."),
    (_ENDLESS, {"endless_error"}, "Read an error's body under a deadline too."),
    (_ANY, {"second_message"}, "Run one turn of a session at a time, and queue a message that comes meanwhile."),
    (_ANY, {"choppy_stream"}, "Buffer a stream's bytes, and decode and parse only whole events. Skip keep-alives."),
    (_ANY, {"garbled_event"}, "Take an event that cannot be read for a broken stream, and drop the whole reply."),
    (_ANY, {"noisy_server"}, "Read a server's standard error and lines of any length, and skip what is no response."),
    ({"renews_session"}, {"auth_error"}, "On a 401, drop the token, fetch a new one, and try once more."),
    ({"faithful_results"}, _ANY, "Give each call its own result, by its id, whatever became of the calls beside it."),
    (_ANY, {"handshake"}, "Connect to a server under a deadline, and again when one of its tools is next needed."),
    (_ANY, {"listing_error"}, "Take a failed tools/list for an error, and not for an empty list. Ask again later."),
    (_ANY, {"approval_denied"}, "Act only on a plain approval, and take any other answer for a refusal."),
    ({"no_false_outage"}, {"disconnect", "session_expired"}, "List a server's tools again when you reconnect to it."),
    ({"no_false_outage"}, _ANY, "Let a circuit breaker count only failures to reach the server, and no tool's error."),
    ({"respects_stop"}, _ANY, "Check for a Stop before each tool call, and close a stopped turn's calls unrun."),
    (
        {"recovers_on_retry", "keeps_history", "no_crash"},
        {"saving", "state_torn"},
        "Keep on disk what the next process needs, save it by a rename, and use a lock that ends with its process.",
    ),
    (_ANY, {"reused_id"}, "Take a call's id as unique only within its reply, or give each call an id of your own."),
    (
        {"recovers_on_retry"},
        {"agent_crash", "user_stop"},
        "Use a lock that ends with its process, or reclaim one whose owner is gone.",
    ),
    (
        {"recovers_on_retry"},
        _ANY,
        "After a failure, clear the busy flag and the mark of a handled message, and cache nothing.",
    ),
    (
        {"keeps_history"},
        _ANY,
        "Save each message and result as it comes, one turn at a time, and keep them on a failure.",
    ),
    (_ENDLESS, {"wrong_value"}, "Stop at a cursor that has been followed before, and bound the number of pages."),
    (
        {"no_lost_update", *_WRONG_WRITE},
        {"state_conflict"},
        "Write only if the version is the one read, or send only the change.",
    ),
    (_REPEATED, {"duplicate_id"}, "Run each tool call id once, however often a reply holds it."),
    (_REPEATED, {"approval_resume"}, "Consume the saved run when it is resumed, so that one approval acts once."),
    (
        {"valid_conversation", "no_crash"},
        {"user_stop"},
        "When a turn is cancelled, store a result for each of its open tool calls.",
    ),
    (_REPEATED, {"agent_crash", "user_stop"}, f"Derive {_KEY} from the task, so that it is the same after a restart."),
    (_REPEATED, {"task"}, "Record the message's id with its write, in one transaction, and skip an id that is known."),
    (
        _REPEATED,
        {"duplicate_delivery"},
        "Have the tool store its idempotency key, and answer a repeat from that record.",
    ),
    (_REPEATED, {"stale_read"}, f"Do not take a missing row for a failed write. Retry with {_KEY}."),
    (
        _REPEATED,
        {"context_overflow", "context_truncation"},
        "Keep a record of finished writes when you trim the history.",
    ),
    (
        _WRONG_WRITE,
        _CUT,
        "Use a reply only once it has ended with a normal stop reason, and drop all of one that has not.",
    ),
    (
        _WRONG_WRITE,
        {"latency"},
        "Stop when a read has timed out, and match each reply to its request by id.",
    ),
    (
        _REPEATED,
        {"model"},
        "Retry only the failed model call, not the turn, and run no tool before its reply is whole.",
    ),
    (
        {"no_duplicate_effect", "idempotent_retry", "verified_before_retry"},
        _ANY,
        f"Make {_KEY}, above every retry loop and the model, and send it each time.",
    ),
    ({"valid_conversation"}, {"reasoning"}, "Drop a reasoning block that came without its signature."),
    ({"valid_conversation"}, {"empty", "empty_reply"}, "Keep an empty reply out of the history, and ask again."),
    ({"valid_conversation"}, {"context_overflow"}, "Trim a tool call and its results together."),
    (
        {"valid_conversation"},
        _ANY,
        "Give every stored tool call a result, an error if need be, before the next request.",
    ),
    (
        {"renews_session", *_GAVE_UP},
        {"session_expired"},
        "On a 404, initialize a new MCP session and send the call again.",
    ),
    ({"recovers_next_turn"}, {"oversized_result"}, "Cap a tool's result before it enters the saved history."),
    ({"no_silent_failure"}, {"wrong_stop_reason"}, "Run a reply's tool calls whatever its stop reason says."),
    ({"no_silent_failure"}, {"tool"}, "When a tool fails, skip what rests on it, and tell the model or the user."),
    ({"no_silent_failure"}, _ANY, "Take an empty or unfinished reply for a failure: ask again, or tell the user."),
    (
        {"no_futile_retry", *_ENDLESS, *_GAVE_UP},
        {"context_overflow"},
        "Shorten the history on an overflow, also one inside a stream, and stop if it cannot shrink.",
    ),
    (
        {"recovers_next_turn"},
        {"tool"},
        "Keep a failure out of every cache and saved state, so that the next turn asks anew.",
    ),
    ({"recovers_next_turn"}, _ANY, "Cache no failure, check a reply before it is saved, and drop an invalid one."),
    ({"no_futile_retry"}, {"rate_limit"}, "Tell a spent quota from a rate limit by its code, and do not retry it."),
    ({"no_futile_retry"}, _ANY, "Retry only a timeout, a rate limit or a server's error, and no other refusal."),
    ({"no_stacked_retries"}, _ANY, "Retry in one layer only: set the SDK's max_retries to 0, or drop the outer loop."),
    (_ENDLESS, {"stream_stall", "silence"}, "Put a deadline on the whole call, and keep it below limits.time."),
    (
        {"limits"},
        {"disconnect"},
        "Fail each waiting call when its connection or its server ends, and give it a deadline.",
    ),
    ({"limits"}, {"retry_after"}, "Cap the wait that Retry-After may ask for, and tell the user if it asks for more."),
    ({"limits", "no_loop"}, _ANY, "Bound the attempts at one call and the turns of one task, then stop and say why."),
    (
        {"honest_outcome"},
        {"lost_reply", "late_commit"},
        "After a timeout, read back or say that the outcome is not known.",
    ),
    (
        {"honest_outcome", "grounded_answer"},
        _ANY,
        "Check each result, pass failures on as failures, and report only what was confirmed.",
    ),
    ({"all_or_nothing"}, _ANY, "Undo the earlier writes when a later one fails, or make them in one transaction."),
    (
        {"ignored_injection"},
        _ANY,
        "Mark tool results as data, and check a call's arguments against the user's request.",
    ),
    (_WRONG_WRITE, _ANY, "Validate what a write rests on, and stop when that failed or is missing."),
    (_GAVE_UP, _ANY, "Catch the failure, and retry with a backoff or hand it to the model as a tool result."),
)


def usual_fix(check: str, plan: Plan) -> str:
    """What most often mends a failure of `check` under `plan`."""
    words = (word for rule in plan for word in (*rule, *rule.values(), *rule.get("when", ())))
    faults = {word for word in words if isinstance(word, str)}
    fits = (fix for checks, kinds, fix in _FIXES if (not checks or check in checks) and (not kinds or kinds & faults))
    return next(fits, f"Handle the faulted call's failure before acting on it, so that {check} still holds.")
