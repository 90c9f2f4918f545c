# The shop's ledger — written in every style that recurve accepts.
- id: SHOP-CART-1
  title: 'The cart''s total is Σ of its lines, § 2

    '
  class: missing-surface
  status: open  # until the total is right
  severity: headline
  covers: ["1"]
  evidence:
  - a list at its key's own indent, wrapped
    - over a line that starts with a dash
    + and one with a plus
    `and` one with a backtick
  - note: a mapping that stands for text
  - 1.10
  observed: 'RED at baseline 2026-01-01: ours=3 ⏎
    oracle=4

    '
  # probe: probes/older.sh
  smallest_fix: >
    Add the lines → one total. The '' here is two quotes,
    # and this is no comment.
  probe: probes/is.sh
  adversarial_twin: a constant total
  owner: a key that neither tool knows

# Between entries.
- status: closed
  severity: feature
  id: SHOP-2
  covers: ['2']
  title: Prices are ≤ the list price
    even when the title is wrapped
  probe: probes/is.sh
  class: wire-mismatch
  evidence:
    - an indented list
  observed: GREEN at close
  smallest_fix: no
  depends_on: [SHOP-GONE]
  covers_claim: false
  oracle_waiver:
- id: 3
  title: an earlier title
  title: A number for an id, and a key given twice
  class: friction
  status: sculpting
  severity: cosmetic
  observed: CLOSED
  observed: >
    seen twice,
    # and folded
  # A comment after the folded text.
  evidence: [on, 1:30, 010]
  smallest_fix: on
  probe: probes/is.sh
- id: SHOP-4
  title: Never probed
  class: staging
  status: permanent
  severity: friction
  covers:
  smallest_fix: none
- {id: SHOP-5, title: No oracle here, class: friction, status: closed, severity: cosmetic, smallest_fix: x,
   probe: probes/is.sh, oracle_waiver: the till is not here, observed: GREEN at cycle}
