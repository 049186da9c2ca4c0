# liblumet, shared and static. Both are made of one object in which only lumet_* stays global.
set(parts lumet_host lumet_bind lumet_scripts ${below_lua} ${kernel_parts})
list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
set(whole ${CMAKE_CURRENT_BINARY_DIR}/lumet.o)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
  set(across_files $<$<CONFIG:Release>:-flto=auto>)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND across_files -flinker-output=nolto-rel)
endif()
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND CMAKE_OBJCOPY)
  set(hiding COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=lumet_* ${whole})
endif()
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -fPIC ${across_files} -o ${whole} ${objects}
  ${hiding}
  DEPENDS ${parts}
  VERBATIM COMMAND_EXPAND_LISTS)
add_custom_target(lumet_whole DEPENDS ${whole})

# By name, so that the installed package needs none of this build's targets.
set(needed "")
set(folders "")
set(packages LUA SLEEF)
if(LUMET_FILES)
  list(APPEND packages ZIP ZLIB JANSSON UTF8PROC PCRE2)
endif()
foreach(package ${packages})
  list(APPEND needed ${${package}_LIBRARIES})
  list(APPEND folders ${${package}_LIBRARY_DIRS})
endforeach()
list(APPEND needed m pthread ${CMAKE_DL_LIBS})
list(REMOVE_DUPLICATES needed)

add_library(lumet SHARED ${whole})
add_library(lumet_static STATIC ${whole})
target_link_options(lumet PRIVATE ${never_unloaded})
target_link_directories(lumet PRIVATE ${folders})
target_link_directories(lumet_static INTERFACE ${folders})
set_target_properties(lumet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
foreach(library lumet lumet_static)
  add_dependencies(${library} lumet_whole)
  add_library(lumet::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${needed})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME lumet LINKER_LANGUAGE C
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
