{# The steps that the workflows share. #}
{% macro checkout() %}
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
{%- endmacro %}

{% macro gap_loop(uses, command, part="") %}
      - uses: {{ uses }}{{ "" if is_pinned else " # zizmor: ignore[unpinned-uses] until you put a commit in the tag's place" }}
        with:
          command: {{ command }}
          {%- if part +%}
          {{ part }}
          {%- endif %}
          {%- if prefix +%}
          working-directory: {{ prefix | yaml }}
          {%- endif %}
{%- endmacro %}

{# A step that runs the project's own commands. #}
{% macro measure(in_image, command, part="") %}
{{ "" if in_image else toolchains() -}}
{{ gap_loop(container if in_image else host, command, part) }}
{%- endmacro %}

{% macro matrix(name, count) %}
    strategy:
      fail-fast: false
      matrix:
        {{ name }}: [{{ range(1, count + 1) | join(", ") }}]
{%- endmacro %}

{# What one job of a matrix leaves for the job that follows them all. #}
{% macro hand_on(name) %}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: gap-loop-{{ name }}-{{ expression("matrix." ~ name) }}
          path: .git/gap-loop/{{ name }}s
          include-hidden-files: true
          overwrite: true
          retention-days: 7
{%- endmacro %}

{% macro collect(name) %}
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: gap-loop-{{ name }}-*
          path: .git/gap-loop/{{ name }}s
          merge-multiple: true
{%- endmacro %}

{% macro restore_cache() %}
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: .git/gap-loop/cache
          key: gap-loop-{{ expression("github.event.pull_request.base.sha || github.sha") }}
          restore-keys: gap-loop-
{%- endmacro %}

{% macro toolchains() %}
{% for stack in stacks %}
{% set tool = stack.toolchain %}
{% if tool.kind == "python" %}
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          {% if tool.version_file %}
          python-version-file: {{ tool.version_file | yaml }}
          {% else %}
          python-version: "{{ tool.version }}"
          {% endif %}
      {% if tool.installer %}
      - run: pipx install {{ tool.installer }}
      {% endif %}
{% elif tool.kind == "node" %}
      - uses: actions/setup-node@6044e13b5dc448c55e2357c09f80417699197238 # v6.2.0
        with:
          {% if tool.version_file %}
          node-version-file: {{ tool.version_file | yaml }}
          {% else %}
          node-version: 24
          {% endif %}
          package-manager-cache: false
      {% if tool.installer %}
      - run: corepack enable
      {% endif %}
{% elif tool.kind == "rust" %}
      # The sandbox lets nothing install a toolchain, so it is done here.
      - run: (rustup show active-toolchain || rustup toolchain install) && rustup component add clippy
        {% if prefix %}
        working-directory: {{ prefix | yaml }}
        {% endif %}
      {% if tool.nextest %}
      - run: cargo +stable install --locked cargo-nextest
      {% endif %}
{% elif tool.kind == "go" %}
      - uses: actions/setup-go@7a3fe6cf4cb3a834922a1244abfce67bcef6a0c5 # v6.2.0
        with:
          go-version-file: {{ tool.version_file | yaml }}
          cache: false
{% elif tool.kind == "java" %}
      - uses: actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0
        with:
          distribution: temurin
          java-version: {{ tool.version }}
{% endif %}
{% else %}
      # Install here whatever your suites need and the runner lacks.
{% endfor %}
{% endmacro %}
