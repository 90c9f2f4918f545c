#!/usr/bin/env python3
"""A scripted model on loopback, for running real agent programs with no key and no network.

    model_server.py SCRIPT [--port N] [--log FILE] [-- COMMAND...]

It speaks the Anthropic, OpenAI (responses and chat) and Gemini protocols. Alone, it prints its URL
and serves until it is ended. With a command, it runs that with $MODEL_URL set and exits as it does.

SCRIPT is a JSON list of rules. The first whose `when` occurs in the conversation is followed:

    {"when": "test_parse_order", "run": "cp fixed.py sqlparse/keywords.py", "answer": {}}
    {"when": "# Audit", "answer": {"checks": "all", "findings": []}}
    {"status": 429, "error": "You exceeded your current quota"}

`run` goes to the agent's shell tool, and `answer` follows. `"checks": "all"` answers each check in
an audit's brief. Fields that the agent's schema requires and the answer lacks are left empty.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 1000, 100
SHELLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec_command": "cmd"}
CALL = "call_scripted"


def walk(value):
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from walk(child)


def filled(answer, schema):
    properties = (schema or {}).get("properties", {})
    return {name: [] if field.get("type") == "array" else None for name, field in properties.items()} | answer


def next_move(rule, request, text):
    """A tool's name and input, or no name and the final text."""
    tools = {tool["name"]: tool for tool in walk(request.get("tools", [])) if isinstance(tool, dict) and isinstance(tool.get("name"), str)}
    said = json.dumps([request.get(key) for key in ("messages", "input", "contents")])
    shell = next((name for name in SHELLS if name in tools), None)
    if "run" in rule and shell and CALL not in said and "functionResponse" not in said:
        return shell, {SHELLS[shell]: rule["run"]} | ({} if shell == "exec_command" else {"description": "Run it"})
    answer = dict(rule.get("answer", {}))
    if answer.get("checks") == "all":
        answer["checks"] = [{"id": id, "note": "Nothing found."} for id in re.findall(r"^- \[([\w-]+)\] ", text, re.M)]
    if "StructuredOutput" in tools and "call_answer" not in said:
        return "StructuredOutput", filled(answer, tools["StructuredOutput"]["input_schema"])
    return None, json.dumps(filled(answer, request.get("text", {}).get("format", {}).get("schema")))


def anthropic(tool, content, request):
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    message = {"id": "msg_" + os.urandom(4).hex(), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": content}
    if tool:
        block = {"type": "tool_use", "id": CALL if tool in SHELLS else "call_answer", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(content)}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(tool, content, _):
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": content}]}
    if tool:
        item = {"type": "function_call", "id": "fc_1", "call_id": CALL, "name": tool, "arguments": json.dumps(content)}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield {"type": "response.created", "response": {"id": "resp_1"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}


def chat(tool, content, request):
    delta = {"content": content}
    if tool:
        function = {"name": tool, "arguments": json.dumps(content)}
        delta = {"tool_calls": [{"index": 0, "id": CALL, "type": "function", "function": function}]}
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}], "usage": usage}


def gemini(tool, content, _):
    part = {"functionCall": {"name": tool, "args": content}} if tool else {"text": content}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT, "totalTokenCount": TOKENS_IN + TOKENS_OUT}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}


PROTOCOLS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, ":streamGenerateContent": gemini}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = next((speak for end, speak in PROTOCOLS.items() if self.path.split("?")[0].endswith(end)), None)
        if not protocol:
            return self.refuse(404, "The scripted model has no such route.")
        text = "\n".join(value for value in walk(request) if isinstance(value, str))
        if options.log:
            with open(options.log, "a") as log:
                print(json.dumps(request), file=log)
        with open(options.script) as script:
            rule = next((rule for rule in json.load(script) if rule.get("when", "") in text), {})
        if "status" in rule:
            return self.refuse(rule["status"], rule["error"])
        events = protocol(*next_move(rule, request, text), request)
        name = lambda event: f"event: {event['type']}\n" if "type" in event else ""
        body = "".join(f"{name(event)}data: {json.dumps(event)}\n\n" for event in events)
        self.reply(200, "text/event-stream", body + ("data: [DONE]\n\n" if protocol is chat else ""))

    def do_GET(self):
        self.refuse(404, "The scripted model has no such route.")

    def refuse(self, status, message):
        error = {"type": "error", "error": {"type": "api_error", "code": str(status), "message": message}}
        self.reply(status, "application/json", json.dumps(error))

    def reply(self, status, kind, body):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), "x-should-retry": "false"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("script")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--log", help="a file that gets each request, one on a line")
options, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
server = ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
url = f"http://127.0.0.1:{server.server_port}"
if not command:
    print(url, flush=True)
    server.serve_forever()
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.run(command, env=os.environ | {"MODEL_URL": url}).returncode)
