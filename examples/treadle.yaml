# treadle up --config examples/treadle.yaml, with TREADLE_MODEL set to a model that calls tools.
agents_dir: agents
tool_modules: [tools/shipping.py]
