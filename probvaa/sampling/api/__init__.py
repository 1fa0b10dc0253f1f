"""The back ends for APIs and servers in OpenAI's, Anthropic's or Gemini's format."""
