"""One small run, in every format: a failing command, then an answer."""

import base64
import json

from pytest_verifier.evidence.reading import read
from pytest_verifier.evidence.rendering import render

TASK = "Count the café's orders."
SAID = "I will look."
COMMAND = "wc -l orders.csv"
OUTPUT = "orders.csv: No such file"
FINAL = "The file is missing."
HIDDEN = "NOT-EVIDENCE"
"""Stands wherever a format holds reasoning, boilerplate, a duplicate, an id or a label."""

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))
PNG64 = base64.b64encode(PNG).decode()

ARGUMENTS = {"command": COMMAND}
ENCODED = json.dumps(ARGUMENTS)
ID = f"id-{HIDDEN}"


def text(words, kind="text"):
    return {"type": kind, "text": words}


CHAT_CALL = {"id": ID, "type": "function", "function": {"name": "sh", "arguments": ENCODED}}
CHAT = [
    {"role": "user", "content": TASK},
    {"role": "assistant", "content": SAID, "reasoning_content": HIDDEN, "tool_calls": [CHAT_CALL]},
    {"role": "tool", "tool_call_id": ID, "content": OUTPUT},
    {"role": "assistant", "content": FINAL},
]
RESPONSES = [
    {"role": "user", "content": [text(TASK, "input_text")]},
    {"type": "reasoning", "summary": [text(HIDDEN, "summary_text")], "encrypted_content": HIDDEN},
    {"type": "message", "role": "assistant", "content": [text(SAID, "output_text")]},
    {"type": "function_call", "id": "fc", "call_id": ID, "name": "sh", "arguments": ENCODED},
    {"type": "function_call_output", "call_id": ID, "output": OUTPUT},
    {"type": "message", "role": "assistant", "content": [text(FINAL, "output_text")]},
]
BLOCKS = [
    {"type": "thinking", "thinking": HIDDEN, "signature": HIDDEN},
    text(SAID),
    {"type": "tool_use", "id": ID, "name": "sh", "input": ARGUMENTS},
]
TOOL_RESULT = {"type": "tool_result", "tool_use_id": ID, "content": OUTPUT, "is_error": True}
ANTHROPIC = [
    {"role": "user", "content": TASK},
    {"role": "assistant", "content": BLOCKS},
    {"role": "user", "content": [TOOL_RESULT]},
    {"role": "assistant", "content": [text(FINAL)]},
]
GEMINI_RESULT = {"functionResponse": {"id": ID, "name": "sh", "response": {"error": OUTPUT}}}
GEMINI = [
    {"role": "user", "parts": [{"text": TASK}]},
    {
        "role": "model",
        "parts": [
            {"text": HIDDEN, "thought": True},
            {"text": SAID},
            {"functionCall": {"name": "sh", "args": ARGUMENTS}, "thoughtSignature": HIDDEN},
        ],
    },
    {"role": "user", "parts": [GEMINI_RESULT]},
    {"role": "model", "parts": [{"text": FINAL[:7]}, {"text": FINAL[7:]}]},
]
OTEL = [
    {"role": "user", "parts": [{"type": "text", "content": TASK}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "text", "content": SAID},
            {"type": "tool_call", "id": ID, "name": "sh", "arguments": ARGUMENTS},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": ID, "response": OUTPUT}]},
    {"role": "assistant", "parts": [{"type": "text", "content": FINAL}]},
]
LANGCHAIN = [
    {"type": "human", "content": TASK},
    {
        "type": "ai",
        "content": BLOCKS,
        "tool_calls": [{"id": ID, "name": "sh", "args": ARGUMENTS}],
        "additional_kwargs": {"tool_calls": [CHAT_CALL]},
    },
    {"type": "tool", "content": OUTPUT, "tool_call_id": ID, "status": "error"},
    {"type": "ai", "content": FINAL},
]


def claude(kind, content, **fields):
    message = {"role": kind, "content": content, "id": "msg"}
    return {"type": kind, "message": message, "sessionId": HIDDEN, **fields}


def rollout(item, kind="response_item"):
    return {"timestamp": HIDDEN, "type": kind, "payload": item}


def codex_item(state, id, kind, **fields):
    return {"type": f"item.{state}", "item": {"id": id, "type": kind, **fields}}


def part(kind, content=None, **fields):
    return {"part_kind": kind, "content": content, "timestamp": HIDDEN, **fields}


def otlp_span(end, status=0, **attributes):
    pairs = [
        {"key": f"gen_ai.{key.replace('_', '.')}", "value": {"stringValue": value}}
        for key, value in attributes.items()
    ]
    return {"endTimeUnixNano": str(end), "attributes": pairs, "status": {"code": status}}


def otlp_chat(end, count):
    asked, answered = json.dumps(OTEL[:count]), json.dumps([OTEL[count]])
    return otlp_span(end, input_messages=asked, output_messages=answered)


OTLP_SPANS = [otlp_chat(1000, 3), otlp_span(950, 2, tool_call_id=ID), otlp_chat(900, 1)]
GEMINI_CALL = {"id": ID, "name": "sh", "args": ARGUMENTS}
GEMINI_REPLY = {"id": "2", "type": "gemini", "content": SAID, "thoughts": [{"subject": HIDDEN}]}
ATIF_STEPS = [
    {"step_id": 1, "source": "system", "message": HIDDEN},
    {"step_id": 2, "source": "user", "message": TASK},
    {
        "step_id": 3,
        "source": "agent",
        "message": SAID,
        "reasoning_content": HIDDEN,
        "tool_calls": [{"tool_call_id": ID, "function_name": "sh", "arguments": ARGUMENTS}],
        "observation": {"results": [{"source_call_id": ID, "content": OUTPUT}]},
    },
    {"step_id": 4, "source": "agent", "message": FINAL},
]

# The part of a name before any slash is the format.
SAMPLES = {
    "openai-chat": CHAT,
    "openai-chat/wrapped": {"reward": HIDDEN, "info": {"gold": HIDDEN}, "traj": CHAT},
    "openai-chat/exchange": {
        "request": {"body": {"model": "m", "messages": CHAT[:3], "tools": [{"name": HIDDEN}]}},
        "response": {"body": {"choices": [{"message": CHAT[3]}]}},
    },
    "openai-chat/logged calls": [
        {"request": {"messages": CHAT[:n]}, "response": {"choices": [{"message": CHAT[n]}]}}
        for n in (1, 3)
    ],
    "openai-responses": {"model": "m", "input": RESPONSES},
    "openai-responses/pair": [
        {"model": "m", "input": RESPONSES[:5]},
        {"object": "response", "output": RESPONSES[5:]},
    ],
    "anthropic-messages": {"model": "m", "messages": ANTHROPIC},
    "gemini-contents": {"contents": GEMINI},
    "gemini-contents/response": [*GEMINI[:3], {"candidates": [{"content": GEMINI[3]}]}],
    "claude-code-session": [
        {"type": "queue-operation", "sessionId": HIDDEN, "content": HIDDEN},
        claude("user", HIDDEN, isMeta=True),
        claude("user", [text(f"<system-reminder>{HIDDEN}</system-reminder>"), text(TASK)]),
        *(claude("assistant", [block], uuid=block["type"]) for block in BLOCKS + BLOCKS[2:]),
        claude("assistant", [text(HIDDEN)], isSidechain=True),
        claude("user", [TOOL_RESULT], toolUseResult=HIDDEN),
        claude("user", HIDDEN, isCompactSummary=True),
        claude("assistant", [text(FINAL)]),
        claude("user", f"<command-name>/{HIDDEN}</command-name>"),
        claude("user", f"<local-command-stdout>{HIDDEN}</local-command-stdout>"),
    ],
    "claude-code-stream": [
        {"type": "system", "subtype": "init", "session_id": HIDDEN},
        {"type": "stream_event", "event": {"delta": text(HIDDEN, "text_delta")}},
        *({"type": message["role"], "message": message} for message in ANTHROPIC),
        {"type": "result", "subtype": "success", "result": FINAL},
    ],
    "codex-rollout": [
        rollout({"instructions": HIDDEN}, "session_meta"),
        rollout({"role": "developer", "content": HIDDEN}),
        rollout({"role": "user", "content": [text(f"# AGENTS.md {HIDDEN}", "input_text")]}),
        *map(rollout, RESPONSES[:4]),
        rollout(
            {**RESPONSES[4], "output": f"Exit code: 1\nWall time: {HIDDEN}\nOutput:\n{OUTPUT}"}
        ),
        rollout({"message": HIDDEN, "replacement_history": RESPONSES[:1]}, "compacted"),
        rollout({"type": "agent_message", "message": FINAL}, "event_msg"),
        rollout(RESPONSES[5]),
    ],
    "codex-exec": [
        {"type": "thread.started", "thread_id": HIDDEN},
        codex_item("completed", "0", "reasoning", text=HIDDEN),
        codex_item("completed", "1", "agent_message", text=SAID),
        codex_item("started", "2", "command_execution", command=COMMAND, status="in_progress"),
        codex_item(
            "completed",
            "2",
            "command_execution",
            command=COMMAND,
            aggregated_output=OUTPUT,
            exit_code=1,
        ),
        codex_item("completed", "3", "agent_message", text=FINAL),
    ],
    "gemini-cli-session": [
        {"sessionId": HIDDEN, "projectHash": HIDDEN},
        {"id": "0", "type": "user", "content": [{"text": f"<session_context>{HIDDEN}"}]},
        {"id": "1", "type": "user", "content": TASK},
        GEMINI_REPLY,
        {"$set": {"lastUpdated": HIDDEN}},
        {**GEMINI_REPLY, "toolCalls": [GEMINI_CALL]},
        {"$patch": {"id": "2", "toolCalls": [{"id": ID, "result": [GEMINI_RESULT]}]}},
        {"id": "3", "type": "user", "content": [GEMINI_RESULT]},
        {"id": "4", "type": "gemini", "content": FINAL},
    ],
    "gemini-cli-stream": [
        {"type": "init", "session_id": HIDDEN},
        {"type": "message", "role": "user", "content": TASK},
        {"type": "message", "role": "assistant", "content": SAID, "delta": True},
        {"type": "tool_use", "tool_name": "sh", "tool_id": ID, "parameters": ARGUMENTS},
        {"type": "tool_result", "tool_id": ID, "status": "error", "error": {"message": OUTPUT}},
        *({"type": "message", "role": "assistant", "content": c, "delta": True} for c in FINAL),
    ],
    "atif": {
        "reward": HIDDEN,
        "trajectory": {"schema_version": "1", "agent": {"name": "openhands"}, "steps": ATIF_STEPS},
    },
    "mini-swe-agent": [
        {"role": "system", "content": HIDDEN},
        CHAT[0],
        {"role": "assistant", "content": f"{SAID}\n\n```bash\n{COMMAND}\n```"},
        {"role": "user", "content": f"<returncode>1</returncode>\n{OUTPUT}"},
        CHAT[3],
    ],
    "mini-swe-agent/tools": {
        "trajectory_format": "mini-swe-agent-1.1",
        "info": {"resolved": HIDDEN},
        "messages": CHAT,
    },
    "swe-agent": {
        "trajectory": [
            {"thought": SAID, "action": COMMAND, "observation": OUTPUT},
            {"thought": FINAL, "action": "", "observation": ""},
        ],
        "history": [{"role": "user", "content": HIDDEN, "is_demo": True}, *CHAT],
    },
    "openhands": [
        {"id": 0, "source": "agent", "action": "system", "args": {"content": HIDDEN}},
        {"id": 1, "source": "user", "action": "message", "args": {"content": TASK}},
        {"id": 2, "source": "agent", "action": "run", "args": {**ARGUMENTS, "thought": SAID}},
        {"id": 3, "cause": 2, "observation": "run", "content": OUTPUT, "extras": {"exit_code": 1}},
        {"id": 4, "source": "agent", "action": "finish", "args": {"final_thought": FINAL}},
    ],
    "openhands/sdk": [
        {"kind": "SystemPromptEvent", "system_prompt": text(HIDDEN)},
        {"kind": "MessageEvent", "llm_message": CHAT[0]},
        {
            "kind": "ActionEvent",
            "thought": [text(f"<think>{HIDDEN}</think>{SAID}")],
            "tool_name": "sh",
            "tool_call_id": ID,
            "action": ARGUMENTS,
        },
        {"kind": "AgentErrorEvent", "tool_call_id": ID, "error": OUTPUT},
        {"kind": "MessageEvent", "llm_message": CHAT[3]},
    ],
    "langchain": {"messages": LANGCHAIN},
    "langchain/dicts": [{"type": message["type"], "data": message} for message in LANGCHAIN],
    "langchain/dumps": [{"lc": 1, "type": "constructor", "kwargs": each} for each in LANGCHAIN],
    "pydantic-ai": [
        {"kind": "request", "parts": [part("user-prompt", TASK)]},
        {
            "kind": "response",
            "parts": [
                part("thinking", HIDDEN),
                part("text", SAID),
                part("tool-call", tool_name="sh", tool_call_id=ID, args=ENCODED),
            ],
        },
        {"kind": "request", "parts": [part("retry-prompt", OUTPUT, tool_name="sh")]},
        {"kind": "response", "parts": [part("text", FINAL)]},
    ],
    "otel-genai": OTEL,
    "otel-genai/otlp": {"resourceSpans": [{"scopeSpans": [{"spans": OTLP_SPANS}]}]},
    "otel-genai/indexed": {
        "attributes": {
            **{f"gen_ai.prompt.{n}.{k}": m[k] for n, m in enumerate(CHAT[:3]) for k in CHAT[0]},
            "gen_ai.prompt.1.tool_calls.0.name": "sh",
            "gen_ai.prompt.1.tool_calls.0.arguments": ENCODED,
            "gen_ai.completion.0.content": FINAL,
        }
    },
}


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def shown(source):
    return render(read(source)).text
