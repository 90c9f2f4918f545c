{# The steps that the workflows share. #}
{% macro checkout() %}
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
{%- endmacro %}

{% macro gap_loop(uses, command) %}
      - uses: {{ uses }}{{ "" if is_pinned else " # zizmor: ignore[unpinned-uses] until you put a commit in the tag's place" }}
        with:
          command: {{ command }}
          {%- if prefix +%}
          working-directory: {{ prefix | yaml }}
          {%- endif %}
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
