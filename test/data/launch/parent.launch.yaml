launch:
  - arg: {name: namespace, default: r1}
  - arg: {name: rviz, default: "false"}
  - push-ros-namespace: {namespace: $(var namespace)}
  - set_parameter: {name: use_sim_time, value: "true"}
  - set_parameter: {name: r, value: "0.7"}
  - include:
      file: $(find-pkg-share polestep)/launch/cartpole.launch.py
      arg:
        - {name: namespace, value: a}
        - {name: set, value: model.pole_length=0.5}
  - group:
      - push-ros-namespace: {namespace: b}
      - include: {file: $(find-pkg-share polestep)/launch/cartpole.launch.py}
  - group:
      - push-ros-namespace: {namespace: c}
      - include:
          file: $(find-pkg-share polestep)/launch/cartpole.launch.py
          arg:
            - {name: namespace, value: d}
  - log:
      message: The namespace is still $(var namespace).
