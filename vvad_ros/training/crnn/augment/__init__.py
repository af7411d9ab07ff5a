"""Making a few hundred frontal faces look like many more: turned, covered, far, dim and shaken."""
