import{m as a,n as b,o as c}from"./chunk-RETSZTCN.js";import"./chunk-VHQACWU6.js";import"./chunk-I5BMBCQ6.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
