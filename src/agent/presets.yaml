# How to install, run and read each agent program.
#
# `args` and `set` map a condition to what is added when it holds. Conditions and values are Jinja, over:
#   edits     the role may change files       confined  gap-loop's sandbox confines files
#   model     from the config                 url       the value of the preset's `url` variable
#   schema    the answer's JSON Schema        key       the value of the first of its `keys` that is set
#   dollars   what the call may spend         schema_file, usage_file (read as one more line of output)
#
# `read` has Jinja expressions over `e`, each JSON line that the program prints:
#   worked    the model did something, so any earlier error was overcome
#   text      pieces of the reply; the answer is the last JSON object in them
#   error, input, output, dollars   the last error counts, and the numbers are summed

claude:
  program: claude
  package: "@anthropic-ai/claude-code"
  version: 2.1.358
  family: anthropic
  keys: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, ANTHROPIC_AUTH_TOKEN]
  url: ANTHROPIC_BASE_URL
  skills: [.claude/skills, ~/.claude/skills]
  set:
    "true": {CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1"}
  args:
    "true": [-p, --output-format, stream-json, --verbose, --no-session-persistence, --strict-mcp-config,
             --json-schema, "{{ schema }}"]
    # Bypassing permissions is refused to root, which a container's user often is.
    edits: [--permission-mode, acceptEdits, --tools, "Bash,Edit,Write,Read,Grep,Glob,Skill", --allowedTools, "Bash,Read,Skill"]
    # Safe mode keeps a CLAUDE.md or a hook in the change under review from speaking to its judge.
    not edits: [--safe-mode, --permission-mode, dontAsk, --tools, "Read,Grep,Glob", --allowedTools, Read]
    model: [--model, "{{ model }}"]
    dollars: [--max-budget-usd, "{{ dollars }}"]
  read:
    worked: e.type == "assistant" and not e.is_api_error_message
    text: (e.structured_output or e.result) if e.type == "result" and not e.is_error
    error: >-
      [e.api_error_status, e.result or e.subtype] | select | join(" ") if e.type == "result" and e.is_error
      else [e.error_status, e.error] | select | join(" ") if e.subtype == "api_retry"
    input: >-
      [e.usage.input_tokens, e.usage.cache_creation_input_tokens, e.usage.cache_read_input_tokens] | select | sum
      if e.type == "result"
    output: e.usage.output_tokens if e.type == "result"
    dollars: e.total_cost_usd

codex:
  program: codex
  package: "@openai/codex"
  version: 0.177.4
  family: openai
  keys: [CODEX_API_KEY, OPENAI_API_KEY]
  url: OPENAI_BASE_URL
  skills: [.agents/skills, .codex/skills, ~/.agents/skills, ~/.codex/skills, /etc/codex/skills]
  set:
    # `codex exec` reads only the first of its two keys.
    key: {CODEX_API_KEY: "{{ key }}"}
  args:
    "true": [exec, --json, --ephemeral, --skip-git-repo-check, --output-schema, "{{ schema_file }}",
             -c, approval_policy=never, -c, analytics.enabled=false, -c, features.plugins=false]
    # Its own sandbox mounts file systems, which Landlock forbids. gap-loop's then does that job.
    confined: [--sandbox, danger-full-access]
    edits and not confined: [--sandbox, workspace-write]
    not edits and not confined: [--sandbox, read-only]
    not edits: [-c, project_doc_max_bytes=0]
    model: [--model, "{{ model }}"]
    url: [-c, model_provider=custom,
          -c, "model_providers.custom={name='custom',base_url='{{ url }}',env_key='CODEX_API_KEY',wire_api='responses'}"]
  read:
    worked: e.type == "item.completed" and e.item.type != "error"
    text: e.item.text if e.type == "item.completed" and e.item.type == "agent_message"
    error: e.error.message if e.type == "turn.failed" else e.message if e.type == "error"
    input: e.usage.input_tokens
    output: e.usage.output_tokens

gemini:
  program: gemini
  package: "@google/gemini-cli"
  version: 0.72.0
  family: google
  keys: [GEMINI_API_KEY]
  url: GOOGLE_GEMINI_BASE_URL
  skills: [.agents/skills, .gemini/skills, ~/.agents/skills, ~/.gemini/skills]
  set:
    # Given a URL, it picks a way to log in that it then refuses.
    url and key: {GEMINI_CLI_AUTH_OVERRIDE: gemini-api-key}
  args:
    "true": [--output-format, stream-json, --skip-trust, --prompt, Do as the brief above says.]
    edits: [--approval-mode, yolo]
    not edits: [--approval-mode, plan]
    model: [--model, "{{ model }}"]
  read:
    worked: e.type == "tool_use" or e.role == "assistant"
    text: e.content if e.type == "message" and e.role == "assistant"
    error: e.error.message if e.type == "result" else e.message if e.type == "error" and e.severity == "error"
    input: e.stats.input_tokens
    output: e.stats.output_tokens

copilot:
  program: copilot
  package: "@github/copilot"
  version: 1.0.102
  keys: [COPILOT_GITHUB_TOKEN, COPILOT_PROVIDER_API_KEY]
  url: COPILOT_PROVIDER_BASE_URL
  pass: [COPILOT_PROVIDER_TYPE, COPILOT_OFFLINE]
  skills: [.github/skills, .claude/skills, .agents/skills, ~/.copilot/skills, ~/.agents/skills]
  args:
    "true": [--output-format, json, --allow-all-tools, --allow-all-paths, --no-ask-user, --no-auto-update,
             --disable-builtin-mcps, --usage-output-file, "{{ usage_file }}"]
    not edits: [--deny-tool=shell, --deny-tool=write, --no-custom-instructions]
    model: [--model, "{{ model }}"]
  read:
    worked: e.type == "assistant.message"
    text: e.data.content if e.type == "assistant.message"
    error: '[e.data.statusCode, e.data.message] | select | join(" ") if e.type == "session.error"'
    input: e.modelMetrics | items | map("last") | map(attribute="usage.inputTokens") | sum if e.modelMetrics
    output: e.modelMetrics | items | map("last") | map(attribute="usage.outputTokens") | sum if e.modelMetrics

opencode:
  program: opencode
  package: opencode-ai
  version: 1.19.5
  keys: [OPENCODE_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY, OPENROUTER_API_KEY]
  url: ANTHROPIC_BASE_URL
  skills: [.opencode/skills, .claude/skills, .agents/skills, ~/.config/opencode/skills, ~/.claude/skills, ~/.agents/skills]
  set:
    "true": {OPENCODE_DISABLE_AUTOUPDATE: "true"}
    not edits: {OPENCODE_PERMISSION: '{"edit": "deny", "bash": "deny"}'}
  args:
    "true": [run, --format, json, --pure, --auto, --title, gap-loop]
    model: [--model, "{{ model }}"]
  read:
    worked: e.type in ["text", "tool_use"]
    text: e.part.text if e.type == "text"
    error: '[e.error.data.statusCode, e.error.data.message or e.error.name] | select | join(" ") if e.type == "error"'
    input: '[e.part.tokens.input, e.part.tokens.cache.read, e.part.tokens.cache.write] | select | sum if e.type == "step_finish"'
    output: e.part.tokens.output if e.type == "step_finish"
    dollars: e.part.cost or none
