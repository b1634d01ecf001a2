- name: Web hosts
  hosts: web
  gather_facts: false
  tasks:
    - name: Make the folder
      ansible.builtin.file:
        path: "{{ playbook_dir }}/out"
        state: directory
        mode: "0755"

    - name: Write the greeting
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/out/motd"
        content: "Welcome. This host is managed.\n"
        mode: "0644"
