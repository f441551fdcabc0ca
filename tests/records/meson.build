if not have_store
  skipped += {'records': 'the stores were left out'}
  subdir_done()
endif

unit_sources += {'records': ['records_test.cpp']}
