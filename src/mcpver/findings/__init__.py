"""The finding type that every command reports, and the record of each rule that a finding can name."""
