"""Objects made by the real packages. Each test skips where its package is not installed."""

import json
import pickle

import pytest

from pytest_verifier.evidence.reading import read
from tests.evidence import samples as s
from tests.evidence.samples import ARGUMENTS, COMMAND, FINAL, HIDDEN, ID, OUTPUT, SAID, TASK

pytestmark = pytest.mark.real
need = pytest.importorskip


def sh(command: str) -> str:
    """Run a command."""
    return OUTPUT


def check(source, format, final=FINAL):
    run = read(source)
    assert (run.format, run.prompt, run.final) == (format, TASK, final)
    call = run.calls[0]
    assert (call.name, json.loads(call.arguments), call.result) == ("sh", ARGUMENTS, OUTPUT)
    assert SAID in [step.text for step in run.steps]
    assert HIDDEN not in repr(run)
    assert pickle.loads(pickle.dumps(run)) == run
    return run


def test_openai_objects_among_dicts():
    chat, responses = need("openai.types.chat"), need("openai.types.responses")
    asking = chat.ChatCompletionMessage.model_validate(s.CHAT[1])
    completion = chat.ChatCompletion.construct(id=ID, choices=[{"message": s.CHAT[3]}])
    check([s.CHAT[0], asking, s.CHAT[2], completion], "openai-chat")
    assert read(completion).bare

    first, last = (
        responses.Response.construct(object="response", model="m", output=output)
        for output in (s.RESPONSES[1:4], s.RESPONSES[5:])
    )
    check([s.RESPONSES[0], *first.output, s.RESPONSES[4], last], "openai-responses")
    assert read(last).final == FINAL


def test_anthropic_messages():
    message = need("anthropic.types").Message
    first, last = (message.construct(**s.ANTHROPIC[n], type="message") for n in (1, 3))
    asking = {"role": "assistant", "content": first.content}
    check([s.ANTHROPIC[0], asking, s.ANTHROPIC[2], last], "anthropic-messages")
    assert read(last).final == FINAL


def test_gemini_responses_with_their_history():
    types = need("google.genai.types")
    as_json = json.dumps(s.GEMINI).replace(f'"thoughtSignature": "{HIDDEN}"', '"thought": false')
    *history, last = (types.Content.model_validate(content) for content in json.loads(as_json))
    history[0].parts.append(types.Part.from_bytes(data=s.PNG, mime_type="image/png"))
    response = types.GenerateContentResponse(
        candidates=[types.Candidate(content=last, finish_reason="MAX_TOKENS")],
        automatic_function_calling_history=history,
    )
    run = check(response, "gemini-contents")
    assert run.images[0].data == s.PNG
    assert "(MAX_TOKENS)" in run.notes[0]
    assert read(response.model_dump(mode="json")) == run


def pydantic_agent(**options):
    ai, function = need("pydantic_ai"), need("pydantic_ai.models.function")

    def reply(messages, info):
        if len(messages) == 1:
            call = ai.ToolCallPart("sh", ARGUMENTS, ID)
            return ai.ModelResponse([ai.ThinkingPart(HIDDEN), ai.TextPart(SAID), call])
        if info.output_tools:
            return ai.ModelResponse([ai.ToolCallPart("final_result", {"response": [0]})])
        return ai.ModelResponse([ai.TextPart(FINAL)])

    model = function.FunctionModel(reply)
    return ai.Agent(model, tools=[sh], instructions="No refunds.", **options)


def test_pydantic_ai_results():
    image = need("pydantic_ai").BinaryContent(s.PNG, media_type="image/png")
    result = pydantic_agent().run_sync([TASK, image])
    run = check(result, "pydantic-ai")
    assert (run.steps[0].text, run.images[0].data) == ("No refunds.", s.PNG)
    assert read(result.all_messages()) == read(result.all_messages_json()) == run
    check(pydantic_agent(output_type=list[int]).run_sync(TASK), "pydantic-ai", "[0]")


def test_opentelemetry_spans_live_and_as_otlp():
    trace, export = need("opentelemetry.sdk.trace"), need("opentelemetry.sdk.trace.export")
    exporter = need("opentelemetry.sdk.trace.export.in_memory_span_exporter").InMemorySpanExporter()
    provider = trace.TracerProvider()
    provider.add_span_processor(export.SimpleSpanProcessor(exporter))
    agent = pydantic_agent()
    agent.instrument = need("pydantic_ai").InstrumentationSettings(tracer_provider=provider)
    agent.run_sync(TASK)
    spans = exporter.get_finished_spans()
    encoded = need("opentelemetry.exporter.otlp.proto.common.trace_encoder").encode_spans(spans)
    envelope = need("google.protobuf.json_format").MessageToDict(encoded)
    assert check(spans, "otel-genai") == check(envelope, "otel-genai")


def test_langchain_messages_and_langgraph_state():
    messages, graphs = need("langchain_core.messages"), need("langgraph.graph")
    call = {"id": ID, "name": "sh", "args": ARGUMENTS}
    graph = graphs.StateGraph(graphs.MessagesState).add_sequence(
        [
            ("ask", lambda _: {"messages": [messages.AIMessage(SAID, tool_calls=[call])]}),
            ("tools", need("langgraph.prebuilt").ToolNode([sh])),
            ("answer", lambda _: {"messages": [messages.AIMessage(FINAL)]}),
        ]
    )
    state = graph.set_entry_point("ask").compile().invoke({"messages": [("user", TASK)]})
    run = check(state, "langchain")
    assert read(messages.messages_to_dict(state["messages"])) == run
    assert read(need("langchain_core.load").dumpd(state["messages"])) == run
    assert read(messages.AIMessageChunk(FINAL)).final == FINAL


def test_openai_agents_results():
    agents, types = need("agents"), need("openai.types.responses")
    replies = [[{"id": ID, **item} for item in s.RESPONSES[n:end]] for n, end in ((2, 4), (5, 6))]

    class Scripted(agents.Model):
        async def get_response(self, *args, **kwargs):
            output = types.Response.construct(output=replies.pop(0)).output
            return agents.ModelResponse(output, agents.Usage(), None)

        def stream_response(self, *args, **kwargs):
            raise NotImplementedError

    agent = agents.Agent("a", model=Scripted(), tools=[agents.function_tool(sh)])
    result = agents.Runner.run_sync(agent, TASK, run_config=agents.RunConfig(tracing_disabled=True))
    run = check(result, "openai-responses")
    assert read(result.new_items).steps == run.steps[1:]


def test_claude_agent_sdk_messages():
    sdk = need("claude_agent_sdk")
    use = sdk.ToolUseBlock(ID, "sh", {"command": COMMAND})
    events = [
        sdk.SystemMessage("init", {"session_id": HIDDEN}),
        sdk.UserMessage(TASK),
        sdk.AssistantMessage([sdk.ThinkingBlock(HIDDEN, HIDDEN), sdk.TextBlock(SAID), use], "m"),
        sdk.UserMessage([sdk.ToolResultBlock(ID, OUTPUT, True)]),
        sdk.AssistantMessage([sdk.TextBlock(FINAL)], "m"),
        sdk.ResultMessage("success", 1, 1, False, 2, HIDDEN, result=FINAL),
    ]
    assert check(events, "claude-code-stream").calls[0].failed
