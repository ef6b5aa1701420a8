"""Background sampling: `ctcc tune` on approved projects, while the machine is idle."""
