# Maps the telemetry of coding clients to Faultkeep's schema, and keeps only its metadata.
# See docs/reference/telemetry.md.
# Made by: python -m faultkeep.telemetry.collector > otel-collector.yaml
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_ON:-127.0.0.1}:4318
processors:
  transform/clients:
    error_mode: propagate
    trace_statements:
    - context: span
      conditions:
      - resource.attributes["service.name"] == "claude-code" and scope.name != "faultkeep"
      statements:
      - set(span.attributes["gen_ai.operation.name"], "invoke_agent") where span.name == "claude_code.interaction"
      - set(span.attributes["gen_ai.operation.name"], "chat") where span.name == "claude_code.llm_request"
      - set(span.attributes["gen_ai.operation.name"], "execute_tool") where span.name == "claude_code.tool"
      - set(span.attributes["gen_ai.agent.name"], "claude-code") where span.attributes["gen_ai.operation.name"] == "invoke_agent"
      - set(span.attributes["gen_ai.conversation.id"], span.attributes["session.id"]) where span.attributes["gen_ai.conversation.id"] == nil and span.attributes["session.id"] != nil
      - set(span.attributes["gen_ai.request.model"], span.attributes["model"]) where span.attributes["gen_ai.request.model"] == nil and span.attributes["model"] != nil
      - set(span.attributes["gen_ai.usage.input_tokens"], span.attributes["input_tokens"]) where span.attributes["gen_ai.usage.input_tokens"] == nil and span.attributes["input_tokens"] != nil
      - set(span.attributes["gen_ai.usage.output_tokens"], span.attributes["output_tokens"]) where span.attributes["gen_ai.usage.output_tokens"] == nil and span.attributes["output_tokens"] != nil
      - set(span.attributes["gen_ai.tool.name"], span.attributes["tool_name"]) where span.attributes["gen_ai.tool.name"] == nil and span.attributes["tool_name"] != nil
      - set(span.attributes["gen_ai.tool.call.id"], span.attributes["tool_use_id"]) where span.attributes["gen_ai.tool.call.id"] == nil and span.attributes["tool_use_id"] != nil
      - keep_keys(span.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(span.attributes["resilience.agent.client"], "claude-code")
      - set(span.attributes["resilience.agent.source"], "agent")
      - set(span.name, Concat(["invoke_agent", span.attributes["gen_ai.agent.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "invoke_agent" and span.attributes["gen_ai.agent.name"] != nil
      - set(span.name, Concat(["chat", span.attributes["gen_ai.request.model"]], " ")) where span.attributes["gen_ai.operation.name"] == "chat" and span.attributes["gen_ai.request.model"] != nil
      - set(span.name, Concat(["execute_tool", span.attributes["gen_ai.tool.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "execute_tool" and span.attributes["gen_ai.tool.name"] != nil
      - set(span.status.message, "")
    - context: spanevent
      conditions:
      - resource.attributes["service.name"] == "claude-code" and scope.name != "faultkeep"
      statements:
      - keep_keys(spanevent.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
    - context: span
      conditions:
      - resource.attributes["service.name"] == "codex_exec" and scope.name != "faultkeep"
      statements:
      - set(span.attributes["gen_ai.operation.name"], "invoke_agent") where span.name == "session_task.turn"
      - set(span.attributes["gen_ai.operation.name"], "chat") where span.name == "try_run_sampling_request"
      - set(span.attributes["gen_ai.operation.name"], "execute_tool") where span.attributes["codex.tool.phase"] == "dispatch"
      - set(span.attributes["gen_ai.agent.name"], "codex") where span.attributes["gen_ai.operation.name"] == "invoke_agent"
      - set(span.attributes["gen_ai.conversation.id"], span.attributes["conversation.id"]) where span.attributes["gen_ai.conversation.id"] == nil and span.attributes["conversation.id"] != nil
      - set(span.attributes["gen_ai.request.model"], span.attributes["model"]) where span.attributes["gen_ai.request.model"] == nil and span.attributes["model"] != nil
      - set(span.attributes["gen_ai.tool.name"], span.attributes["tool_name"]) where span.attributes["gen_ai.tool.name"] == nil and span.attributes["tool_name"] != nil
      - set(span.attributes["gen_ai.tool.call.id"], span.attributes["call_id"]) where span.attributes["gen_ai.tool.call.id"] == nil and span.attributes["call_id"] != nil
      - keep_keys(span.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(span.attributes["resilience.agent.client"], "codex")
      - set(span.attributes["resilience.agent.source"], "agent")
      - set(span.name, Concat(["invoke_agent", span.attributes["gen_ai.agent.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "invoke_agent" and span.attributes["gen_ai.agent.name"] != nil
      - set(span.name, Concat(["chat", span.attributes["gen_ai.request.model"]], " ")) where span.attributes["gen_ai.operation.name"] == "chat" and span.attributes["gen_ai.request.model"] != nil
      - set(span.name, Concat(["execute_tool", span.attributes["gen_ai.tool.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "execute_tool" and span.attributes["gen_ai.tool.name"] != nil
      - set(span.status.message, "")
    - context: spanevent
      conditions:
      - resource.attributes["service.name"] == "codex_exec" and scope.name != "faultkeep"
      statements:
      - keep_keys(spanevent.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
    - context: span
      conditions:
      - resource.attributes["service.name"] == "github-copilot" and scope.name != "faultkeep"
      statements:
      - set(span.attributes["gen_ai.agent.name"], "copilot") where span.attributes["gen_ai.operation.name"] == "invoke_agent"
      - keep_keys(span.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(span.attributes["resilience.agent.client"], "copilot")
      - set(span.attributes["resilience.agent.source"], "agent")
      - set(span.name, Concat(["invoke_agent", span.attributes["gen_ai.agent.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "invoke_agent" and span.attributes["gen_ai.agent.name"] != nil
      - set(span.name, Concat(["chat", span.attributes["gen_ai.request.model"]], " ")) where span.attributes["gen_ai.operation.name"] == "chat" and span.attributes["gen_ai.request.model"] != nil
      - set(span.name, Concat(["execute_tool", span.attributes["gen_ai.tool.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "execute_tool" and span.attributes["gen_ai.tool.name"] != nil
      - set(span.status.message, "")
    - context: spanevent
      conditions:
      - resource.attributes["service.name"] == "github-copilot" and scope.name != "faultkeep"
      statements:
      - keep_keys(spanevent.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
    - context: span
      conditions:
      - resource.attributes["service.name"] == "opencode" and scope.name != "faultkeep"
      statements:
      - set(span.attributes["gen_ai.operation.name"], "invoke_agent") where span.name == "SessionPrompt.prompt"
      - set(span.attributes["gen_ai.operation.name"], "chat") where span.name == "ai.streamText.doStream"
      - set(span.attributes["gen_ai.operation.name"], "execute_tool") where span.name == "ai.toolCall"
      - set(span.attributes["gen_ai.agent.name"], "opencode") where span.attributes["gen_ai.operation.name"] == "invoke_agent"
      - set(span.attributes["gen_ai.conversation.id"], span.attributes["session.id"]) where span.attributes["gen_ai.conversation.id"] == nil and span.attributes["session.id"] != nil
      - set(span.attributes["gen_ai.tool.name"], span.attributes["ai.toolCall.name"]) where span.attributes["gen_ai.tool.name"] == nil and span.attributes["ai.toolCall.name"] != nil
      - set(span.attributes["gen_ai.tool.call.id"], span.attributes["ai.toolCall.id"]) where span.attributes["gen_ai.tool.call.id"] == nil and span.attributes["ai.toolCall.id"] != nil
      - keep_keys(span.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(span.attributes["resilience.agent.client"], "opencode")
      - set(span.attributes["resilience.agent.source"], "agent")
      - set(span.name, Concat(["invoke_agent", span.attributes["gen_ai.agent.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "invoke_agent" and span.attributes["gen_ai.agent.name"] != nil
      - set(span.name, Concat(["chat", span.attributes["gen_ai.request.model"]], " ")) where span.attributes["gen_ai.operation.name"] == "chat" and span.attributes["gen_ai.request.model"] != nil
      - set(span.name, Concat(["execute_tool", span.attributes["gen_ai.tool.name"]], " ")) where span.attributes["gen_ai.operation.name"] == "execute_tool" and span.attributes["gen_ai.tool.name"] != nil
      - set(span.status.message, "")
    - context: spanevent
      conditions:
      - resource.attributes["service.name"] == "opencode" and scope.name != "faultkeep"
      statements:
      - keep_keys(spanevent.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "claude-code" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "codex_exec" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "github-copilot" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "opencode" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    log_statements:
    - context: log
      conditions:
      - resource.attributes["service.name"] == "claude-code" and scope.name != "faultkeep"
      statements:
      - set(log.body, "")
      - set(log.body, log.attributes["event.name"]) where log.attributes["event.name"] != nil
      - set(log.attributes["gen_ai.conversation.id"], log.attributes["session.id"]) where log.attributes["gen_ai.conversation.id"] == nil and log.attributes["session.id"] != nil
      - set(log.attributes["gen_ai.request.model"], log.attributes["model"]) where log.attributes["gen_ai.request.model"] == nil and log.attributes["model"] != nil
      - set(log.attributes["gen_ai.usage.input_tokens"], log.attributes["input_tokens"]) where log.attributes["gen_ai.usage.input_tokens"] == nil and log.attributes["input_tokens"] != nil
      - set(log.attributes["gen_ai.usage.output_tokens"], log.attributes["output_tokens"]) where log.attributes["gen_ai.usage.output_tokens"] == nil and log.attributes["output_tokens"] != nil
      - set(log.attributes["gen_ai.tool.name"], log.attributes["tool_name"]) where log.attributes["gen_ai.tool.name"] == nil and log.attributes["tool_name"] != nil
      - set(log.attributes["gen_ai.tool.call.id"], log.attributes["tool_use_id"]) where log.attributes["gen_ai.tool.call.id"] == nil and log.attributes["tool_use_id"] != nil
      - keep_keys(log.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(log.attributes["resilience.agent.client"], "claude-code")
      - set(log.attributes["resilience.agent.source"], "agent")
    - context: log
      conditions:
      - resource.attributes["service.name"] == "codex_exec" and scope.name != "faultkeep"
      statements:
      - set(log.body, "")
      - set(log.body, log.attributes["event.name"]) where log.attributes["event.name"] != nil
      - set(log.attributes["gen_ai.conversation.id"], log.attributes["conversation.id"]) where log.attributes["gen_ai.conversation.id"] == nil and log.attributes["conversation.id"] != nil
      - set(log.attributes["gen_ai.request.model"], log.attributes["model"]) where log.attributes["gen_ai.request.model"] == nil and log.attributes["model"] != nil
      - set(log.attributes["gen_ai.tool.name"], log.attributes["tool_name"]) where log.attributes["gen_ai.tool.name"] == nil and log.attributes["tool_name"] != nil
      - set(log.attributes["gen_ai.tool.call.id"], log.attributes["call_id"]) where log.attributes["gen_ai.tool.call.id"] == nil and log.attributes["call_id"] != nil
      - keep_keys(log.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(log.attributes["resilience.agent.client"], "codex")
      - set(log.attributes["resilience.agent.source"], "agent")
    - context: log
      conditions:
      - resource.attributes["service.name"] == "github-copilot" and scope.name != "faultkeep"
      statements:
      - set(log.body, "")
      - set(log.body, log.attributes["event.name"]) where log.attributes["event.name"] != nil
      - keep_keys(log.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(log.attributes["resilience.agent.client"], "copilot")
      - set(log.attributes["resilience.agent.source"], "agent")
    - context: log
      conditions:
      - resource.attributes["service.name"] == "opencode" and scope.name != "faultkeep"
      statements:
      - set(log.body, "")
      - set(log.body, log.attributes["event.name"]) where log.attributes["event.name"] != nil
      - set(log.attributes["gen_ai.conversation.id"], log.attributes["session.id"]) where log.attributes["gen_ai.conversation.id"] == nil and log.attributes["session.id"] != nil
      - set(log.attributes["gen_ai.tool.name"], log.attributes["ai.toolCall.name"]) where log.attributes["gen_ai.tool.name"] == nil and log.attributes["ai.toolCall.name"] != nil
      - set(log.attributes["gen_ai.tool.call.id"], log.attributes["ai.toolCall.id"]) where log.attributes["gen_ai.tool.call.id"] == nil and log.attributes["ai.toolCall.id"] != nil
      - keep_keys(log.attributes, ["gen_ai.conversation.id", "gen_ai.provider.name", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.operation.name", "gen_ai.agent.name", "error.type", "http.response.status_code", "gen_ai.response.id", "gen_ai.response.model", "gen_ai.response.finish_reasons", "gen_ai.tool.type", "gen_ai.usage.cache_read.input_tokens", "http.request.method", "exception.type", "attempt", "duration_ms", "success"])
      - set(log.attributes["resilience.agent.client"], "opencode")
      - set(log.attributes["resilience.agent.source"], "agent")
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "claude-code" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "codex_exec" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "github-copilot" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
    - context: scope
      conditions:
      - resource.attributes["service.name"] == "opencode" and scope.name != "faultkeep"
      statements:
      - keep_keys(resource.attributes, ["service.name", "service.version"])
exporters:
  otlp_http:
    endpoint: ${env:TRACES_ENDPOINT}
  prometheus:
    endpoint: ${env:LISTEN_ON:-127.0.0.1}:8889
  debug: {}
service:
  pipelines:
    traces:
      receivers:
      - otlp
      processors:
      - transform/clients
      exporters:
      - otlp_http
    logs:
      receivers:
      - otlp
      processors:
      - transform/clients
      exporters:
      - debug
    metrics:
      receivers:
      - otlp
      exporters:
      - prometheus
