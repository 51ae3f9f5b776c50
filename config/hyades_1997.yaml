# The classic sample: the 2,719 stars of Hipparcos (1997) with a parallax of 20 to 25 mas.
analyses:
  hyades_1997: &clean
    catalog: data/HIP_star.dat
    source: >-
      download HIP_star.dat from the data sets of Penn State's Center for Astrostatistics,
      and save it in data/.
    id: HIP
    members: {Hyades: data/hyades_members.csv}
    features: [RA, DE, pmRA, pmDE]

  # The published lecture example and its halo of 35 stars. They come back only if DE loses its sign
  # and tens digit wherever RA has three digits, as in a fixed-width read that is one column off.
  hyades_as_published:
    <<: *clean
    derive: {DE: "CASE WHEN RA >= 100 AND ABS(DE) >= 10 THEN ABS(DE) % 10 ELSE DE END"}
    halo: {rule: lda}
