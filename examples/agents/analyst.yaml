description: Answers questions about tables, and checks the data before it trusts it.
prompt_file: analyst.md
tools: [query, plan]
skills: [skills/profiling]
limits:
  max_steps: 15
policies:
  - name: joins-do-not-multiply
    trigger: query
    when_arguments_contain: join
    check: row_count_compared
    failure_mode: join_fan_out
    message: Check that the key is unique on one side.
