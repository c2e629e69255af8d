"""Every verdict is made here."""
