"""A provider's Retry-After is lost on the way to the agent's retry loop, which spends all its tries inside the wait."""

import dates
import steadier
import steady
from base import CallError, Json, retry
from loop import main


class Provider(steadier.Strict):
    """Makes one request, and describes a failure as a reply. The agent does the retrying."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return self.distinct(self.attempt(messages, tools), messages)
        except CallError as error:
            return {"failure": self.describe(error)}

    def describe(self, error: CallError) -> Json:
        return {"message": str(error), "transient": error.transient, "status": error.status, "wait": error.wait}


class TerseProvider(Provider):
    def describe(self, error: CallError) -> Json:
        return {"message": str(error), "transient": error.transient, "status": error.status}


class Retrying(steady.Steady):
    def ask(self) -> Json:
        request = super().ask

        def attempt() -> Json:
            reply = request()
            if "failure" in reply:
                raise CallError(**reply["failure"])
            return reply

        return retry(attempt)


class Sturdy(steadier.Steady, Retrying):
    model_class: type[Provider] = Provider


class Fragile(Sturdy):
    model_class = TerseProvider


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
