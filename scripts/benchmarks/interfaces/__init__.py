"""Every way into a ledger, each with a tour that makes all its calls. The group `interfaces` times them."""
