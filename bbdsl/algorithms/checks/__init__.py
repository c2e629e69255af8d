"""What a round may have to show before a certificate, beyond its predictions."""
