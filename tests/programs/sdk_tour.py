"""Takes each provider's own SDK through plain, streamed and failing calls, and prints what it saw."""

import json

import anthropic
import openai

ASK = [{"role": "user", "content": "Grüß dich, 100% & more?"}]
seen = []


def note(call):
    try:
        seen.append(repr(call()))
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        seen.append(repr([type(error), error.body, error.response.headers.get_list("set-cookie")]))


with openai.OpenAI(default_query={"tag": "a/b c+d"}) as client:
    note(lambda: client.chat.completions.create(model="m", messages=ASK))
    note(lambda: list(client.chat.completions.create(model="m", messages=ASK, stream=True)))
    note(lambda: list(client.responses.create(model="m", input=ASK, stream=True)))
    note(lambda: client.embeddings.create(model="e", input="Grüß dich"))
    note(lambda: client.models.retrieve("team/m:1"))
    note(lambda: client.embeddings.create(model="busy", input="Again"))
    note(lambda: client.embeddings.create(model="refused", input="No"))
with anthropic.Anthropic() as client:
    note(lambda: client.messages.create(model="m", max_tokens=9, messages=ASK))
    note(
        lambda: list(client.beta.messages.create(model="m", max_tokens=9, messages=ASK, stream=True, betas=["a", "b"]))
    )
    note(lambda: client.messages.count_tokens(model="m", messages=ASK))
    note(lambda: client.messages.count_tokens(model="refused", messages=ASK))
print(json.dumps(seen))
