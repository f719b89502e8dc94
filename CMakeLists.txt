cmake_minimum_required(VERSION 3.20)
project(drivor_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_dependencies builtin_interfaces geometry_msgs nav_msgs std_msgs)
foreach(dependency ${message_dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES ${message_dependencies})

# ament_python_install_package would collide with rosidl's package of the same name,
# so the sub-packages are installed into that one.
ament_get_python_install_dir(python_dir)
file(GLOB initialisers CONFIGURE_DEPENDS drivor_ros/*/__init__.py)
foreach(initialiser ${initialisers})
  get_filename_component(subpackage ${initialiser} DIRECTORY)
  install(DIRECTORY ${subpackage} DESTINATION ${python_dir}/${PROJECT_NAME}
          PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
endforeach()
install(DIRECTORY config msg DESTINATION ${python_dir}/${PROJECT_NAME}/share)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

# Remembered, so that a shell without the venv, or a later build from one, still finds torch.
if(DEFINED ENV{VIRTUAL_ENV})
  set(DRIVOR_VENV $ENV{VIRTUAL_ENV} CACHE PATH "The venv that holds torch" FORCE)
endif()
function(install_launcher name module destination)
  # --symlink-install links to this file, so it must be runnable where it is.
  configure_file(scripts/launcher.py.in launchers/${name} @ONLY FILE_PERMISSIONS
                 OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/launchers/${name} DESTINATION ${destination})
endfunction()
install_launcher(drivor drivor_ros.cli.main bin)
install_launcher(drivor_node drivor_ros.ros.planner.main lib/${PROJECT_NAME})
install_launcher(follower_node drivor_ros.ros.follower.main lib/${PROJECT_NAME})
install_launcher(simulator_node drivor_ros.ros.simulator.main lib/${PROJECT_NAME})
install_launcher(launch_processes drivor_ros.ros.bringup.processes lib/${PROJECT_NAME})
install_launcher(play drivor_ros.ros.tools.play lib/${PROJECT_NAME})
install_launcher(demo drivor_ros.ros.tools.demo lib/${PROJECT_NAME})
install_launcher(set_profile drivor_ros.ros.tools.set_profile lib/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
