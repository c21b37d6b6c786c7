add_subdirectory(fakes)
