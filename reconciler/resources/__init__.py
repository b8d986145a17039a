"""What a kind is: fields, declared and live objects, and changes. No kind is named here."""
