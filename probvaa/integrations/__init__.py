"""probvaa inside other tools. Each module needs that tool, and nothing else imports it."""
