description: The default agent, with recall on.
base: default
limits: {recall_tokens: 2000}
