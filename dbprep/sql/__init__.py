"""From descriptions of columns to SQL text: quoting, templates and the composer."""
