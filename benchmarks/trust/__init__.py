"""How far the answers can be trusted: novelty, confidence, audits and suspects."""
