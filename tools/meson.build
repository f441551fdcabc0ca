if have_cpu
  subdir('embed')
endif
