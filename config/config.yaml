# Each analysis gets a folder of its name under results/. Paths start at the working directory.
# Only `catalog` is required; docs/config.md lists every key.
analyses:
  # Which nearby stars move with the Hyades cluster?
  hyades:
    # A path, a glob or a list. `mvpipe inspect FILE` shows how a file is read.
    catalog: data/hipparcos_100pc.csv
    id: HIP
    # Classes from lists of ids. Every other row is `field`.
    members: {Hyades: data/hyades_members.csv}
    # Leave this out to use every measured column. Parallax is held back here to check the halo.
    features: [RA, DE, pmRA, pmDE]
    # For the axes, where the file itself has no units.
    units: {RA: deg, DE: deg, pmRA: mas/yr, pmDE: mas/yr, Plx: mas, Hp: mag, B-V: mag}
    # Other classifiers to set beside LDA and QDA. Leave this out for a quicker run.
    compare: [logistic, knn, tree, svm, mlp]

    # More keys, to copy from:
    # derive: {distance: 1000 / Plx}     # new columns, in SQL
    # where: e_Plx / Plx < 0.1           # keep only these rows
    # on_invalid: quarantine             # list bad rows in invalid.csv and go on without them
    # priors: equal                      # if class sizes here say nothing of those elsewhere
    # robust: true                       # if some labels or measurements may be wrong
    # halo: {rule: shell, level: 0.999}  # a lower level gives a smaller, purer halo
    # figures: {formats: [png, pdf]}

  # Fisher's three species of iris.
  iris:
    catalog: data/iris.csv
    # Classes from a column.
    label: species
    # The class that the halo and the selection are about.
    target: virginica
    units: {sepal_length: cm, sepal_width: cm, petal_length: cm, petal_width: cm}
    compare: [logistic, knn, tree, svm, mlp]
