"""LiteLLM, imported so that it calls nobody. That takes seconds, so do it on first use, and off the event loop."""

import os
from typing import Any

_PACKAGED_DATA = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


def import_litellm() -> Any:
    # Each of these would otherwise be fetched from GitHub.
    os.environ.update({f"LITELLM_LOCAL_{name}": "True" for name in _PACKAGED_DATA})
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    # Its guess at missing usage would pass for the provider's own count, and may download a tokenizer.
    litellm.disable_token_counter = litellm.disable_hf_tokenizer_download = True
    return litellm
