# yaml-language-server: $schema={{ schemas }}/config.json
version: 1
{% if setup %}

# gap-loop measures clean trees of its own, never your checkout. This prepares each.
setup: {{ setup | yaml }}
{% endif %}

# `gap-loop baseline` opens a claim for each failure that these report.
suites:
{% for suite in suites %}
  {{ suite.name | yaml }}:
    {% if suite.rebuild %}
    rebuild: {{ suite.rebuild | yaml }}
    {% endif %}
    {% if suite.note %}
    # {{ suite.note }}
    {% endif %}
    run: {{ suite.run | yaml }}
    report: {{ suite.report }}
    {% if suite.report_files %}
    report_files: [{{ suite.report_files | yaml }}]
    {% endif %}
    {% if suite.failing_codes %}
    failing_codes: [{{ suite.failing_codes | join(", ") }}]
    {% endif %}
    {% if suite.fix %}
    # Free, so it is tried before any agent.
    fix: {{ suite.fix | yaml }}
    {% endif %}
{% endfor %}
{% if spec %}
  # Script probes for what the README promises.
  {{ spec }}: {}
{% endif %}

{% if agent %}
agents:
  main: {preset: {{ agent }}}
{% else %}
# With no agent, a cycle tries only the `fix` commands.
# agents:
#   main: {preset: claude}
{% endif %}

# The most that one cycle may take.
limits: {claims: 20, minutes: 50, dollars: 10}

# protect: [fixtures/**]       # an agent may not change these, nor tests and tool settings
# hard_paths: [migrations/**]  # a change here, or in .github, waits for a person
