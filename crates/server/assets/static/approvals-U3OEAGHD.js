import{m as a,n as b,o as c}from"./chunk-NAANYEZM.js";import"./chunk-VHQACWU6.js";import"./chunk-GANRWKVN.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
